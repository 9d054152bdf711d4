#pragma once

#include <string>
#include <vector>

#include "lib/api/conditions.h"

namespace proofbox {

// Labels, of which some may be out of the operator's sight.
struct KnownLabels {
  StringMap labels;
  std::vector<std::string> unseen_prefixes;  // a key with one of these may exist though `labels` lacks it
};

// False if either is, and true if both are.
Truth Both(Truth a, Truth b);

// An expression such as `role != "db" && !has(team)`. An empty one matches everything.
class CalicoSelector {
 public:
  explicit CalicoSelector(std::string expression) : expression_(std::move(expression)) {}

  // Unknown if it depends on a label that is out of sight, or cannot be read.
  Truth Matches(const KnownLabels& known) const;

 private:
  std::string expression_;
};

}  // namespace proofbox
