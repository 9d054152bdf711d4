#pragma once

#include "gateway/context.h"
#include "gateway/http/fields.h"

// Edits of a Sandbox, and waiting for the operator to follow them. What fails here throws a Refusal.
namespace proofbox::gateway {

std::optional<Duration> ReadTimeout(Fields& body);
// Whether the key lets a Sandbox live so long.
void CheckLifetime(const ApiKey& key, Duration lifetime);
// Never sooner than asked.
std::string FormatShutdownTime(TimePoint time);

// A merge patch of this very Sandbox.
Task<SandboxPtr> Change(Context& context, const ServedSandbox& sandbox, Json patch);

// Replaces its rules and credentials, and returns once they are in force.
Task<> SetNetwork(Context& context, const ServedSandbox& sandbox, const Json& body);

// The Sandbox as the watch has it, once that is this version or a later one.
Task<SandboxPtr> AwaitWatched(Context& context, ObjectMeta seen, Instant deadline);
// The same, once the condition is true of that generation. It gives up early on what waiting cannot mend.
Task<SandboxPtr> AwaitCondition(Context& context, ObjectMeta seen, const char* type, Instant deadline);

}  // namespace proofbox::gateway
