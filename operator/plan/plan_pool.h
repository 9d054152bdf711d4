#pragma once

#include "operator/plan/pod_facts.h"

namespace proofbox {

// Starting and terminating pods both load a node, so together they bound a pool's refill.
inline constexpr int kMostPodsInFlight = 16;

struct PoolPlan {
  int creations = 0;
  std::vector<PodPtr> kept, deletions;
  PoolStatus status;
  std::optional<TimePoint> look_again;
};

PoolPlan PlanPool(const SandboxPool& pool, const PodFacts& facts);

}  // namespace proofbox
