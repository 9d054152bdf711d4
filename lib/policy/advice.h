#pragma once

#include "lib/policy/policy.h"

namespace proofbox::policy {

// The warnings on a policy that passes. `before` is what it replaces, or null.
Findings Advise(const Policy& policy, const Policy* before);

}  // namespace proofbox::policy
