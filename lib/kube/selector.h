#pragma once

#include <string>
#include <vector>

#include "lib/base/json.h"

namespace proofbox::kube {

// A LabelSelector. An empty one matches everything.
class Selector {
 public:
  Selector() = default;
  explicit Selector(const Json& selector);

  bool Matches(const StringMap& labels) const;

 private:
  struct Requirement {
    std::string key;
    std::vector<std::string> values;  // empty for any
    bool negated = false;
  };
  std::vector<Requirement> requirements_;
};

}  // namespace proofbox::kube
