#pragma once

#include "operator/plan/pod_facts.h"

namespace proofbox {

struct SandboxPlan {
  bool needs_pod = false;  // claim a warm one, or else start one, from the blueprint
  std::vector<PodPtr> deletions;
  PodPtr stop;          // to be deleted after the status is written, for a breach or on expiry
  bool remove = false;  // the Sandbox itself
  SandboxStatus status;
  std::optional<TimePoint> look_again;
};

SandboxPlan PlanSandbox(const Sandbox& sandbox, const PodFacts& facts);

}  // namespace proofbox
