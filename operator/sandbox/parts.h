#pragma once

#include "operator/control/context.h"

namespace proofbox {

// Creates the claims that a new pod waits for. A pool's pod owns its own, so that they go if it is never handed out.
// `sandbox`, if there is one, takes them over.
kube::ApiResult<> EnsurePvcs(const Context& context, const Pod& pod, const Resolution& blueprint,
                             const ObjectMeta* sandbox);

// Keeps a Sandbox's Service in line with its status, and notes there its name or why it cannot have one.
kube::ApiResult<> EnsureService(const Context& context, const Sandbox& sandbox, SandboxStatus& status);

}  // namespace proofbox
