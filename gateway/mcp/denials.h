#pragma once

#include "gateway/context.h"

namespace proofbox::gateway {

// The Sandbox's latest denied requests from its supervisors' logs, as `denials`, and what may be missing, as `gaps`.
Task<Json> ReadDenials(Context& context, Call& call, SandboxPtr sandbox);

}  // namespace proofbox::gateway
