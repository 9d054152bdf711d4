#pragma once

#include "operator/sandbox/plan_pause.h"

namespace proofbox {

struct SandboxPlan {
  bool needs_pod = false;  // claim a warm one, or else start one, from the blueprint
  PodPtr pod;              // the one that it is to keep, which must have its volumes before the status is written
  std::vector<PodPtr> deletions;
  PodPtr stop;    // to be deleted after the status, which keeps its evidence, but whether or not that is written
  PodPtr retire;  // to be deleted only once the status says why
  bool retire_at_once = false;            // its processes are frozen, and could make no use of a grace period
  PodPtr halt;                            // to have its containers stopped, and be kept for its files
  std::optional<PodOperation> operation;  // to be done only once the status is stored, unless `only_thaws`
  bool only_thaws = false;                // the stored state is Frozen, and stays so until the operation has ended
  PausePlan pause;
  bool remove = false;                    // the Sandbox itself
  std::optional<Instant> applying_since;  // if it waits for nothing but the answers to its assignment
  SandboxStatus status;
  std::optional<Cause> new_restart, new_loss;  // of its pod, which the stored status does not show yet
  std::optional<Cause> new_loss_of_files;
  std::optional<TimePoint> look_again;
};

SandboxPlan PlanSandbox(const Sandbox& sandbox, const PodFacts& facts);

// The Sandbox's pod among those that it owns, or null.
PodPtr BoundPod(const Sandbox& sandbox, const std::vector<PodPtr>& owned);

// Whether the plan would give up a pod that the status names, only because it is not among the facts.
bool MissesItsPod(const Sandbox& sandbox, const PodFacts& facts);

}  // namespace proofbox
