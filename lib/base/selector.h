#pragma once

#include <string>
#include <vector>

#include "lib/base/json.h"

namespace proofbox {

// Every namespace has this label, with its name.
inline constexpr const char* kNamespaceNameLabel = "kubernetes.io/metadata.name";

// A LabelSelector. An empty one matches everything.
class Selector {
 public:
  Selector() = default;
  explicit Selector(const Json& selector);

  bool Matches(const StringMap& labels) const;

  // Whether these labels are enough to rule a match out, whatever others there are.
  bool Excludes(const StringMap& some_labels) const;

  // As the API server reads it in a query.
  std::string ToString() const;

 private:
  struct Requirement {
    std::string key;
    std::vector<std::string> values;  // empty for any
    bool negated = false;

    bool Holds(const StringMap& labels) const;
  };
  std::vector<Requirement> requirements_;
};

}  // namespace proofbox
