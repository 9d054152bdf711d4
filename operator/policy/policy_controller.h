#pragma once

#include "operator/control/context.h"
#include "operator/policy/supervisor_links.h"

namespace proofbox {

// Keeps a policy's NetworkPolicies and supervisor in place. The SandboxPolicy itself need not exist.
kube::ApiResult<kube::Recheck> ReconcilePolicy(const Context& context, SupervisorLinks& links, const ObjectKey& key);

}  // namespace proofbox
