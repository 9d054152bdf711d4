#pragma once

#include "operator/pod/pod_facts.h"

namespace proofbox {

struct PoolPlan {
  int creations = 0;
  std::vector<PodPtr> kept, deletions;
  PoolStatus status;
  std::optional<TimePoint> look_again;
};

PoolPlan PlanPool(const SandboxPool& pool, const PodFacts& facts, const PoolDemand& demand = {});

}  // namespace proofbox
