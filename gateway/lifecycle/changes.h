#pragma once

#include "gateway/context.h"

// Edits of a Sandbox, and waiting for the operator to follow them. What fails here throws a Refusal.
namespace proofbox::gateway {

// A merge patch of this very Sandbox, which does not depend on what it holds.
Task<SandboxPtr> Change(Context& context, const ServedSandbox& sandbox, Json patch);

// Gives a merge patch for the Sandbox as it is, or null for no change. It is asked again if another edit comes first.
using PlanOfEdit = std::function<Json(const ServedSandbox& current)>;
Task<SandboxPtr> Edit(Context& context, SandboxPtr sandbox, PlanOfEdit plan);

// Replaces its rules and credentials. It returns once they are in force, or at once if the Sandbox has no pod.
Task<> SetNetwork(Context& context, SandboxPtr sandbox, const Json& body);

// Refuses the first call after each loss of files, so that its caller does not go on unaware.
Task<> TellOfLoss(Context& context, SandboxPtr sandbox);

// The Sandbox as the watch has it, once that is this version or a later one.
Task<SandboxPtr> AwaitWatched(Context& context, ObjectMeta seen, Instant deadline);
// The same, once the condition is true of that generation, or `is_moot`. It gives up early on what waiting cannot mend.
Task<SandboxPtr> AwaitCondition(Context& context, ObjectMeta seen, const char* type, Instant deadline,
                                bool (*is_moot)(const ServedSandbox&) = nullptr);

}  // namespace proofbox::gateway
