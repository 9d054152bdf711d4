#pragma once

#include "gateway/context.h"

// E2B's pause, resume and timeouts, as a Sandbox's spec has them. What fails here throws a Refusal.
namespace proofbox::gateway {

// The fields of a spec by which a Sandbox with these notes is killed or paused at `end`.
Json SpecForTimeout(const Json& notes, TimePoint end, TimePoint end_of_life);
// When the key's maxTTL ends it, paused or not.
TimePoint EndOfLife(const ApiKey& key, const Sandbox& sandbox);
// When it is killed or paused.
std::optional<TimePoint> TimeoutOf(const Sandbox& sandbox);
// The patch that sets that time.
Json PatchForTimeout(const ApiKey& key, const ServedSandbox& sandbox, TimePoint end);

// That of a create or a resume that names none.
inline constexpr Duration kDefaultTimeout = 5min;

// These return once it has happened.
Task<> Pause(Context& context, const ApiKey& key, SandboxPtr sandbox, bool keep_processes);
// Resumes it if it is paused or stopped, and gives it once it is serving. Its timeout is then this long, or longer if
// it was running or another call has asked for more. Without one, a running Sandbox's is left alone.
Task<SandboxPtr> Resume(Context& context, const ApiKey& key, SandboxPtr sandbox, std::optional<Duration> timeout);

// For a request that is allowed in. It resumes a Sandbox that has autoResume or an idleTimeout, and waits for one that
// is on its way. It gives any other back.
Task<SandboxPtr> WakeOrAwait(Context& context, SandboxPtr sandbox);

}  // namespace proofbox::gateway
