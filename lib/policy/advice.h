#pragma once

#include "lib/policy/policy.h"

namespace proofbox::policy {

// The warnings on a policy that passes. `before` is what it replaces, or null.
Findings Advise(const Policy& policy, const Policy* before);

// The same for a Sandbox, as stored objects. `before` may be null.
Findings AdviseOnSandbox(const Json& sandbox, const Json& before);

}  // namespace proofbox::policy
