#pragma once

#include <map>
#include <mutex>
#include <utility>

namespace proofbox {

// An immutable value of which the process keeps one copy, however many hold it. Safe from any thread.
template <class T>
class Shared {
 public:
  Shared(T value = T()) {
    const std::scoped_lock lock(Table().mutex);
    entry_ = Table().holders.try_emplace(std::move(value)).first;
    ++entry_->second;
  }
  Shared(const Shared& other) : entry_(other.entry_) {
    const std::scoped_lock lock(Table().mutex);
    ++entry_->second;
  }
  Shared& operator=(Shared other) {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Shared() {
    const std::scoped_lock lock(Table().mutex);
    if (--entry_->second == 0) Table().holders.erase(entry_);
  }

  const T& operator*() const { return entry_->first; }
  const T* operator->() const { return &entry_->first; }
  bool operator==(const Shared&) const = default;

 private:
  struct Values {
    std::mutex mutex;
    std::map<T, std::size_t> holders;
  };

  static Values& Table() {
    static auto* const kValues = new Values;  // a static holder may outlive any destructor
    return *kValues;
  }

  typename std::map<T, std::size_t>::iterator entry_;
};

}  // namespace proofbox
