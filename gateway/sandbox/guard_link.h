#pragma once

#include "gateway/context.h"

namespace proofbox::gateway {

// Closes its stream when it goes, which a pending read would otherwise keep open.
using OwnedStream = std::shared_ptr<io::Stream>;
OwnedStream CloseWhenDropped(const io::StreamPtr& stream);

// A connection through the Sandbox's guard to a target of lib/wire/inbound.h. Only that pod's guard can complete it.
// If the guard cannot reach the target, the Refusal starts with `failure`.
Task<OwnedStream> ConnectThroughGuard(Context& context, Call& call, SandboxPtr sandbox, std::string target,
                                      std::string failure);

}  // namespace proofbox::gateway
