#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace proofbox::gateway {

// Connections or calls, by whose they are. When there are too many, the owner that has most gives way.
template <class Member>
class Crowd {
 public:
  using Ptr = std::shared_ptr<Member>;
  struct Place {
    std::string owner;
    std::uint64_t number = 0;
  };

  Place Add(const std::string& owner, Ptr member) {
    by_owner_[owner][++last_number_] = std::move(member);
    ++size_;
    return {owner, last_number_};
  }

  // It does nothing for one that has left.
  void Remove(const Place& place) {
    const auto group = by_owner_.find(place.owner);
    if (group == by_owner_.end()) return;
    const auto removed = group->second.extract(place.number);
    if (removed) --size_;
    if (group->second.empty()) by_owner_.erase(group);
  }

  // The oldest member that fits, of the owner that has most. Null if there is none.
  Ptr FirstToGiveWay(const auto& fits) const {
    const auto largest = std::ranges::max_element(by_owner_, {}, [](const auto& each) { return each.second.size(); });
    if (largest == by_owner_.end()) return nullptr;
    const auto found = std::ranges::find_if(largest->second, [&fits](const auto& each) { return fits(*each.second); });
    return found == largest->second.end() ? nullptr : found->second;
  }

  std::vector<Ptr> All() const {
    std::vector<Ptr> all;
    for (const auto& [owner, group] : by_owner_) {
      for (const auto& [number, member] : group) all.push_back(member);
    }
    return all;
  }

  std::size_t size() const { return size_; }

 private:
  std::map<std::string, std::map<std::uint64_t, Ptr>> by_owner_;
  std::uint64_t last_number_ = 0;
  std::size_t size_ = 0;
};

}  // namespace proofbox::gateway
