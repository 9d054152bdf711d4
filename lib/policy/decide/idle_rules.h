#pragma once

#include <functional>

#include "lib/policy/decide/cells.h"

namespace proofbox::policy {

enum class Idleness {
  kUnreachable,  // its hosts are private addresses that it does not permit
  kShadowed,     // denies cover all that it allows
  kRedundant,    // other allows do; all that are called so can be removed together
};

// Reports each allow that makes no difference. Throws TooComplex when the budget runs out.
void FindIdleRules(const RuleSet& rules, Budget& budget, const std::function<void(const Rule&, Idleness)>& report);

}  // namespace proofbox::policy
