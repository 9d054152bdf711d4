#include "supervisor/assignment_relay.h"

namespace proofbox::supervisor {

// A Sandbox may have gone while there was no operator, and its credentials must not stay here.
void AssignmentRelay::OnOperatorConnected() {
  for (const auto& [pod, assignment] : by_pod_) actions_.SendToOperator(wire::AssignmentKept{pod});
}

void AssignmentRelay::OnAssignment(const wire::Assignment& assignment) {
  if (assignment.is_withdrawal()) {
    by_pod_.erase(assignment.pod);
    return actions_.Enforce(assignment);
  }
  // A former leader may still be sending what its cache holds.
  wire::Assignment& latest = by_pod_[assignment.pod];
  if (assignment.sequence() >= latest.sequence()) latest = assignment;
  actions_.Enforce(latest);
  actions_.SendToGuardOf(latest.pod, latest.for_guard);
}

void AssignmentRelay::OnGuardConnected(const std::string& pod) {
  if (const auto found = by_pod_.find(pod); found != by_pod_.end())
    actions_.SendToGuardOf(pod, found->second.for_guard);
}

void AssignmentRelay::OnFollowed(const std::string& pod, wire::AssignmentFollowed followed) {
  followed.pod = pod;
  actions_.SendToOperator(followed);
}

}  // namespace proofbox::supervisor
