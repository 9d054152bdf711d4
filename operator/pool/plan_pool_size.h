#pragma once

#include "lib/api/autoscale.h"
#include "operator/pool/pool_demand.h"

namespace proofbox {

struct PoolSize {
  int replicas = 0;
  AutoscaleStatus why;
};

// How often a pool that is above its minimum is sized again, and so how often it can shrink.
inline constexpr Duration kShrinkPeriod = 1min;

// The warm pods that would cover the claims of one refill time. `last` is the stored size, whose `why` is empty if it
// was not autoscaled.
PoolSize PlanPoolSize(const AutoscaleRange& range, const PoolSize& last, const PoolDemand& demand, TimePoint now);

}  // namespace proofbox
