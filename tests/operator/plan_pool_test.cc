#include "operator/pool/plan_pool.h"

#include <gtest/gtest.h>

#include "tests/operator/fixtures.h"
#include "tests/support/text.h"

namespace proofbox {
namespace {

SandboxPool PoolOf(int replicas) { return {.meta = {.key = {"ns", "pool"}}, .replicas = replicas}; }

TEST(PlanPool, StartingPodsCountTowardsItsSizeButAreNotReady) {
  const PoolPlan plan = PlanPool(PoolOf(3), FactsWith({ReadyPod("a"), StartingPod("b")}));
  EXPECT_EQ(plan.creations, 1);
  EXPECT_EQ(plan.status.replicas, 2);
  EXPECT_EQ(plan.status.ready_replicas, 1);
  EXPECT_EQ(StateOf(plan.status.conditions), "False Filling");
}

TEST(PlanPool, TerminatingPodsCountAgainstTheRefillLimit) {
  const PoolPlan plan = PlanPool(PoolOf(100), FactsWith({Deleting(ReadyPod("a")), StartingPod("b"), ReadyPod("c")}));
  EXPECT_EQ(plan.creations, SandboxPool().max_pods_starting - 2);
}

TEST(PlanPool, PodsThatAreStuckTerminatingDoNotStopTheRefill) {
  const std::vector<Pod> stuck(SandboxPool().max_pods_starting, Deleting(ReadyPod("a")));
  const PoolPlan waiting = PlanPool(PoolOf(1), FactsWith(stuck));
  EXPECT_EQ(waiting.creations, 0);
  EXPECT_EQ(PlanPool(PoolOf(1), FactsWith(stuck, waiting.look_again.value())).creations, 1);
}

TEST(PlanPool, APoolThatCannotDeleteItsSparePodsSaysSo) {
  PodFacts facts = FactsWith({ReadyPod("a"), ReadyPod("b")});
  facts.refusal = {reason::kPodRefused};
  EXPECT_EQ(StateOf(PlanPool(PoolOf(1), facts).status.conditions), "False PodRefused");
}

TEST(PlanPool, AutoscaleStaysWithinTheBoundaryAndSaysSo) {
  SandboxPool pool = PoolOf(1);
  pool.autoscale = {0, 50};
  PoolDemand demand{kNow};
  for (int i = 0; i < 40; ++i) demand.NoteClaim(kNow, true);
  PodFacts facts = FactsWith({});
  facts.bounds.boundaries = {
      std::make_shared<policy::Boundary>(policy::Boundary{.name = "corp", .max_pool_replicas = 7})};
  const PoolPlan plan = PlanPool(pool, facts, demand);
  EXPECT_EQ(plan.creations, 7);
  EXPECT_EQ(plan.status.autoscale.value().cause.reason, reason::kAtMaximum);
  EXPECT_TRUE(Contains(plan.status.autoscale.value().cause.message, "\"corp\" keeps the pool to 7"));
  pool.status = plan.status;
  EXPECT_EQ(PlanPool(pool, facts, demand).status, pool.status);
}

TEST(PlanPool, AFullPoolAtRestChangesNothing) {
  SandboxPool pool = PoolOf(1);
  pool.status = PlanPool(pool, FactsWith({ReadyPod("a")})).status;
  const PoolPlan plan = PlanPool(pool, FactsWith({ReadyPod("a")}, kNow + 1h));
  EXPECT_EQ(StateOf(plan.status.conditions), "True PoolFull");
  EXPECT_EQ(plan.status, pool.status);
  EXPECT_EQ(plan.creations + plan.deletions.size(), 0);
}

TEST(PlanPool, WithoutABlueprintOnlyABreachedPodGoes) {
  Pod breached = RefusedPod("b");
  breached.verdict->breach = OnBreach::kStop;
  PodFacts facts = FactsWith({RefusedPod("a"), breached}, kNow + 1h);
  facts.blueprint = tl::unexpected(Cause{reason::kPolicyNotFound});
  EXPECT_EQ(NamesOf(PlanPool(PoolOf(2), facts).deletions), "b");
}

TEST(PlanPool, ShrinkingDropsUnreadyPodsFirst) {
  EXPECT_EQ(NamesOf(PlanPool(PoolOf(1), FactsWith({StartingPod("a"), ReadyPod("b")})).deletions), "a");
}

TEST(PlanPool, APodOfAnOldTemplateIsReplacedAndNeverCountedReady) {
  const PoolPlan plan = PlanPool(PoolOf(1), FactsWith({Outdated(ReadyPod("a"))}));
  EXPECT_EQ(NamesOf(plan.deletions), "a");
  EXPECT_EQ(plan.creations, 1);
  EXPECT_EQ(plan.status.ready_replicas, 0);
}

TEST(PlanPool, AReadyPodWithoutAVerdictIsNotWarm) {
  Pod unverified = ReadyPod("a");
  unverified.verdict.reset();
  EXPECT_EQ(PlanPool(PoolOf(1), FactsWith({unverified})).status.ready_replicas, 0);
}

TEST(PlanPool, ARefusedPodGivesItsReasonAndIsReplacedInTime) {
  const PoolPlan early = PlanPool(PoolOf(1), FactsWith({RefusedPod("a")}));
  EXPECT_EQ(StateOf(early.status.conditions), "False KernelNotIsolated");
  EXPECT_EQ(NamesOf(early.deletions), "");
  EXPECT_EQ(NamesOf(PlanPool(PoolOf(1), FactsWith({RefusedPod("a")}, early.look_again.value())).deletions), "a");
}

TEST(PlanPool, WithoutABlueprintItKeepsItsPodsAndMakesNone) {
  PodFacts facts = FactsWith({ReadyPod("a")});
  facts.blueprint = tl::unexpected(Cause{reason::kPolicyNotFound});
  const PoolPlan plan = PlanPool(PoolOf(2), facts);
  EXPECT_EQ(plan.creations + plan.deletions.size() + plan.status.ready_replicas, 0);
  EXPECT_EQ(StateOf(plan.status.conditions), "False PolicyNotFound");
}

TEST(PlanPool, OlderPodsGoAQuarterAtATimeAsNewOnesBecomeUsable) {
  std::vector<Pod> pods(8, Outdated(ReadyPod("o")));
  EXPECT_EQ(NamesOf(PlanPool(PoolOf(8), FactsWith(pods)).deletions), "oo");
  pods[0] = pods[1] = StartingPod("n");
  EXPECT_EQ(NamesOf(PlanPool(PoolOf(8), FactsWith(pods)).deletions), "");
  pods[0] = ReadyPod("n");
  const PoolPlan plan = PlanPool(PoolOf(8), FactsWith(pods));
  EXPECT_EQ(NamesOf(plan.deletions), "o");
  EXPECT_EQ(plan.status.ready_replicas, 1);
}

TEST(PlanPool, PodsOfAnEarlierReleaseStayReadyWhileTheyAreReplaced) {
  Pod earlier = ReadyPod("o");
  earlier.operator_version = "earlier";
  const PoolPlan plan = PlanPool(PoolOf(4), FactsWith(std::vector(4, earlier)));
  EXPECT_EQ(plan.creations, 1);
  EXPECT_EQ(plan.status.ready_replicas, 3);
  EXPECT_EQ(plan.status.updated_replicas, 0);
}

TEST(PlanPool, APodThatWaitsForTheSchedulerIsKept) {
  Pod waiting = StartingPod("a");
  waiting.problem = {Cause{reason::kUnschedulable}};
  const PoolPlan plan = PlanPool(PoolOf(1), FactsWith({waiting}, kNow + 24h));
  EXPECT_EQ(plan.creations + plan.deletions.size(), 0);
  EXPECT_EQ(StateOf(plan.status.conditions), "False Unschedulable");
}

}  // namespace
}  // namespace proofbox
