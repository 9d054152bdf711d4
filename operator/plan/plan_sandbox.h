#pragma once

#include "operator/plan/pod_facts.h"

namespace proofbox {

struct SandboxPlan {
  bool needs_pod = false;  // claim a warm one, or else start one, from the blueprint
  std::vector<PodPtr> deletions;
  PodPtr stop;  // to be deleted at once, for a breach
  SandboxStatus status;
  std::optional<TimePoint> look_again;
};

SandboxPlan PlanSandbox(const Sandbox& sandbox, const PodFacts& facts);

}  // namespace proofbox
