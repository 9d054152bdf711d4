#pragma once

#include "gateway/context.h"

namespace proofbox::gateway {

// Closes its stream when it goes, which a pending read would otherwise keep open.
using OwnedStream = std::shared_ptr<io::Stream>;
OwnedStream CloseWhenDropped(const io::StreamPtr& stream);

// A connection through the Sandbox's guard to a target of lib/wire/inbound.h, or why the guard cannot reach that. Only
// that pod's guard can complete it. It throws a Refusal if the guard itself cannot be reached.
using GuardsAnswer = Result<OwnedStream>;
Task<GuardsAnswer> ConnectThroughGuard(Context& context, Call& call, SandboxPtr sandbox, std::string target);

// For when the call's patience is used up.
Refusal TooSlow(const Call& call, std::string_view who);

}  // namespace proofbox::gateway
