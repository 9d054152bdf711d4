#pragma once

#include "lib/api/resources.h"
#include "operator/model/pod.h"
#include "operator/pod/pod_facts.h"
#include "operator/sandbox/sandbox_secrets.h"

namespace proofbox {

// Any Sandbox that has been edited needs one, since an earlier spec may have had settings that its pod still follows.
inline bool NeedsAssignment(const Sandbox& sandbox) { return sandbox.own || sandbox.meta.generation > 1; }

// The sequence that a supervisor must have to serve the Sandbox's pod, or 0 if its policy alone will do.
std::int64_t RequiredSequenceOf(const Sandbox& sandbox);

// What the pod's supervisors and guard are to be told. It goes by the stored status, so that two leaders cannot each
// start the command on a pod.
wire::Assignment PlanAssignment(const Sandbox& sandbox, const Pod& pod, const SandboxSecrets& secrets);

// Whether it has the condition InForce: if it has settings of its own, or has had.
bool ReportsInForce(const Sandbox& sandbox);
// By the stored status, of this spec on this pod. The guard keeps what it has confirmed, so a new leader need not hear
// it again.
bool WasInForce(const Sandbox& sandbox, const Pod& pod);
std::optional<Cause> WhyNotInForce(const Sandbox& sandbox, const Pod& pod, const AssignmentFacts& facts);

// Why a Sandbox with a command is Finished.
Cause EndOfCommand(const wire::CommandResult& result);
Cause CommandInterrupted(std::string_view why);

}  // namespace proofbox
