#pragma once

#include "lib/policy/decide/cells.h"
#include "lib/policy/policy.h"

namespace proofbox::policy {

struct Gain {
  std::string field;
  std::string what;
  std::string request;  // empty unless it is about egress
};

// What `policy` allows and `other` does not. Requests are compared exactly, and each is an example of its kind.
// Throws TooComplex.
std::vector<Gain> GainsOf(const Policy& policy, const Policy& other, Examples examples);

}  // namespace proofbox::policy
