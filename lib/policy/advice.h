#pragma once

#include "lib/policy/policy.h"

namespace proofbox::policy {

// The warnings on a policy that passes. `before` is what it replaces, or null.
Findings Advise(const Policy& policy, const Policy* before);

// The warning on a policy with tools, in a namespace that has these labels. It is no refusal, because admission cannot
// see whether a node's gVisor applies seccomp profiles, or what a Localhost profile allows.
Findings AdviseOnPodSecurity(const Policy& policy, const StringMap& namespace_labels);

// The warnings on a Sandbox, as stored objects. `before` may be null.
Findings AdviseOnSandbox(const Json& sandbox, const Json& before);

}  // namespace proofbox::policy
