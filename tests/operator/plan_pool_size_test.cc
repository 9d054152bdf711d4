#include "operator/pool/plan_pool_size.h"

#include <gtest/gtest.h>

#include "tests/operator/fixtures.h"

namespace proofbox {
namespace {

constexpr AutoscaleRange kWide{0, 100};

PoolDemand BurstOf(int claims, bool missed, TimePoint watched_since = kNow - 1h) {
  PoolDemand demand{watched_since};
  for (int i = 0; i < claims; ++i) demand.NoteClaim(kNow, missed);
  return demand;
}

TEST(PlanPoolSize, WithNoClaimsItIsTheMinimum) {
  const PoolSize size = PlanPoolSize({2, 9}, {}, {kNow}, kNow);
  EXPECT_EQ(size.replicas, 2);
  EXPECT_EQ(size.why.cause.reason, reason::kAtMinimum);
}

TEST(PlanPoolSize, ItGrowsAtOnceToABurstAndFurtherAfterMisses) {
  EXPECT_EQ(PlanPoolSize(kWide, {}, BurstOf(40, false), kNow).replicas, 40);
  EXPECT_EQ(PlanPoolSize(kWide, {}, BurstOf(40, true), kNow).replicas, 50);
}

TEST(PlanPoolSize, PodsThatStartSlowlyCallForMoreOfThem) {
  PoolDemand demand{kNow - 1h};
  for (TimePoint time = kNow - 30min; time < kNow; time += 1s) demand.NoteClaim(time, false);
  demand.refill_time = 4s;
  EXPECT_EQ(PlanPoolSize(kWide, {}, demand, kNow).replicas, 4 + 3 * 2);
  demand.refill_time = 36s;
  EXPECT_EQ(PlanPoolSize(kWide, {}, demand, kNow).replicas, 36 + 3 * 6);
}

TEST(PlanPoolSize, ItHoldsForFiveMinutesThenHalvesEachMinuteAndReachesZero) {
  const PoolDemand demand = BurstOf(40, false);
  PoolSize size;
  std::vector<int> sizes;
  for (TimePoint now = kNow; now < kNow + 40min; now += 30s)
    sizes.push_back((size = PlanPoolSize(kWide, size, demand, now)).replicas);
  EXPECT_EQ(std::vector(sizes.begin() + 10, sizes.begin() + 15), std::vector({40, 21, 21, 11, 11}));
  EXPECT_EQ(sizes.back(), 0);
}

TEST(PlanPoolSize, ANewLeaderKeepsTheStoredSizeUntilItHasWatchedForItself) {
  const PoolSize stored{40, {{reason::kFollowingDemand}, kNow - 1h, 10s}};
  EXPECT_EQ(PlanPoolSize(kWide, stored, {kNow}, kNow + 4min).replicas, 40);
  EXPECT_EQ(PlanPoolSize(kWide, stored, {kNow}, kNow + 5min).replicas, 20);
}

TEST(PlanPoolSize, ALowerMaximumHoldsAtOnce) {
  EXPECT_EQ(PlanPoolSize({0, 5}, {40, {{reason::kFollowingDemand}, kNow, 10s}}, {kNow}, kNow).replicas, 5);
}

}  // namespace
}  // namespace proofbox
