#pragma once

#include "gateway/context.h"

// E2B's pause and resume, as a Sandbox's spec has them. What fails here throws a Refusal.
namespace proofbox::gateway {

// These return once it has happened.
Task<> Pause(Context& context, const ApiKey& key, SandboxPtr sandbox, bool keep_processes);
// Resumes it if it is paused or stopped, and gives it once it is serving. Its timeout is then this long, or longer if
// it was running or another call has asked for more. Without one, a running Sandbox's is left alone. Where
// the key's maxTTL comes first, that pauses it.
Task<SandboxPtr> Resume(Context& context, const ApiKey& key, SandboxPtr sandbox, std::optional<Duration> timeout);

// For a request that is allowed in. It resumes a Sandbox that has autoResume or an idleTimeout, and waits for one that
// is on its way. It gives any other back.
Task<SandboxPtr> WakeOrAwait(Context& context, SandboxPtr sandbox);

}  // namespace proofbox::gateway
