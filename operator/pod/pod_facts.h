#pragma once

#include <optional>
#include <vector>

#include "lib/wire/assignment.h"
#include "operator/files/pod_operation.h"
#include "operator/pod/blueprint.h"

namespace proofbox {

// What has become of a Sandbox's own settings.
struct AssignmentFacts {
  std::optional<Cause> problem;  // which keeps some of them from its pod
  bool confirmed = false;        // by the guard and every supervisor that serves
  std::optional<wire::CommandResult> command_result;
  Instant sent_at;
};

// What a pool or a Sandbox is planned from, besides itself.
struct PodFacts {
  Resolution blueprint;
  std::vector<PodPtr> pods;                 // those that it owns
  std::optional<Cause> supervisor_problem;  // which keeps new pods from being verified
  std::optional<Cause> refusal;             // of the pod or claim that was just asked for
  TimePoint now;
  policy::Bounds bounds;
  // These are by UID, of pods that have no verdict yet.
  StringMap setup_warnings;                       // the kubelet's latest, if the pod is overdue
  std::map<std::string, TimePoint> silent_since;  // its guard and its supervisors have run, and no test has arrived
  // These are a Sandbox's alone.
  AssignmentFacts assignment;
  OperationResultPtr last_operation;
  std::optional<SavedWorkspace> snapshot;  // that it names
  Duration save_timeout = VerificationRules().save_timeout;
};

}  // namespace proofbox
