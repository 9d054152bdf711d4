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
Task<SandboxPtr> SetTimeoutAt(Context& context, const ApiKey& key, const ServedSandbox& sandbox, TimePoint end);

bool IsPaused(const Sandbox& sandbox);
// These return once it has happened.
Task<> Pause(Context& context, const ApiKey& key, const ServedSandbox& sandbox, bool keep_processes);
Task<SandboxPtr> Resume(Context& context, const ApiKey& key, const ServedSandbox& sandbox, Duration timeout);

// For a request that is allowed in. It resumes a Sandbox that has autoResume or an idleTimeout, and gives any other
// back.
Task<SandboxPtr> WakeIfAsleep(Context& context, SandboxPtr sandbox);

}  // namespace proofbox::gateway
