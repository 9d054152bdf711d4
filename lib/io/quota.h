#pragma once

#include <map>
#include <memory>
#include <string>

namespace proofbox::io {

// Counts what each party holds. A share may outlive the quota.
class Quota {
 public:
  // Null if the party has `limit` already. It counts until it is dropped.
  std::shared_ptr<void> Take(const std::string& party, std::size_t limit);

 private:
  using Counts = std::map<std::string, std::size_t>;
  std::shared_ptr<Counts> counts_ = std::make_shared<Counts>();
};

// Whether so few descriptors are free that the rest should be kept for what is under way.
bool DescriptorsAreShort();
void RaiseDescriptorLimit();

}  // namespace proofbox::io
