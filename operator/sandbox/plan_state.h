#pragma once

#include "operator/pod/pod_facts.h"

namespace proofbox {

// A Sandbox after every transition that is due.
struct StateStep {
  SandboxStatus status;  // with its conditions still as they were
  bool time_is_up = false;
  bool keeps_files = true;                     // unless its time is up by its user's own wish, and not by a boundary's
  std::optional<Cause> end;                    // why it is Finished
  std::optional<Cause> replacement;            // why its pod is being replaced, or has just been let go
  std::optional<Cause> saved;                  // what became of the files of a pod that is ending or gone
  std::optional<Cause> new_restart, new_loss;  // of its pod, which the stored status does not show yet
  std::optional<Cause> new_loss_of_files;
  std::optional<Cause> not_in_force;
};

// `pod` is its own, or null.
StateStep PlanState(const Sandbox& sandbox, const Pod* pod, const PodFacts& facts);

// The freeze or the thaw that the spec asks for.
PodOperation FreezeOperation(const Sandbox& sandbox, const Pod& pod);

}  // namespace proofbox
