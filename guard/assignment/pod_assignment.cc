#include "guard/assignment/pod_assignment.h"

#include "guard/assignment/environment.h"
#include "lib/api/labels.h"

namespace proofbox::guard {
namespace {

std::string AssignmentFile() { return Cat(kGuardFolder, "/.assignment.json"); }

}  // namespace

Result<AssignedState> PodAssignment::ReadState(std::int64_t first_sequence) {
  return ReadAssignedState(AssignmentFile(), {first_sequence, first_sequence > 0});
}

PodAssignment::PodAssignment(io::Loop& loop, Relay& relay, std::string pod_uid, AssignedState state, TellOperator tell)
    : loop_(loop), relay_(relay), tell_(std::move(tell)), follower_(*this, std::move(pod_uid), std::move(state)) {
  relay_.RequireSequence(follower_.required_sequence());
}

Result<> PodAssignment::Save(const AssignedState& state) { return WriteAssignedState(AssignmentFile(), state); }

void PodAssignment::RetryLater() {
  retry_.Start(2s, [this] { follower_.Retry(); });
}

Result<> PodAssignment::SetEnvironment(const StringMap& env) { return PublishEnvironment(env); }

}  // namespace proofbox::guard
