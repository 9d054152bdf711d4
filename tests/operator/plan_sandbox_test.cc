#include "operator/sandbox/plan_sandbox.h"

#include <gtest/gtest.h>

#include "tests/operator/fixtures.h"

namespace proofbox {
namespace {

// A Sandbox whose status was last written while it had this pod.
Sandbox After(const Pod& pod, TimePoint when = kNow) {
  return {.status = PlanSandbox({}, FactsWith({pod}, when)).status};
}

TEST(PlanSandbox, AsksForAPodOnlyWithABlueprint) {
  PodFacts facts = FactsWith({});
  EXPECT_TRUE(PlanSandbox({}, facts).needs_pod);
  facts.blueprint = tl::unexpected(Cause{reason::kRuntimeClassNotFound});
  EXPECT_FALSE(PlanSandbox({}, facts).needs_pod);
  EXPECT_EQ(StateOf(PlanSandbox({}, facts).status.conditions), "False RuntimeClassNotFound");
}

TEST(PlanSandbox, APodThatWasClaimedBeforeACrashIsFoundAgain) {
  const SandboxPlan plan = PlanSandbox({}, FactsWith({ReadyPod("a")}));
  EXPECT_FALSE(plan.needs_pod);
  EXPECT_EQ(plan.status.pod_name, "a");
  EXPECT_EQ(StateOf(plan.status.conditions), "True Running");
  EXPECT_EQ(StateOf(plan.status.conditions, kContained), "True Verified");
}

TEST(PlanSandbox, IsNotContainedWithoutAVerdictOnTheGuardThatIsRunning) {
  Pod unverified = ReadyPod("a");
  unverified.verdict.reset();
  Pod restarted = ReadyPod("a");
  restarted.gate_open = false;
  for (const Pod& pod : {unverified, restarted}) {
    EXPECT_FALSE(IsTrue(After(pod).status.conditions, kReady));
    EXPECT_EQ(StateOf(After(pod).status.conditions, kContained), "Unknown Verifying");
  }
}

TEST(PlanSandbox, NeverGetsASecondPodOnceItsWorkloadHasStarted) {
  const Sandbox running = After(ReadyPod("a"));
  for (const PodFacts& facts : {FactsWith({}), FactsWith({Deleting(ReadyPod("a"))}), FactsWith({ReadyPod("b")})}) {
    const SandboxPlan plan = PlanSandbox(running, facts);
    EXPECT_FALSE(plan.needs_pod);
    EXPECT_EQ(plan.status.pod_name, "a");
    EXPECT_EQ(StateOf(plan.status.conditions), "False PodLost");
  }
}

TEST(PlanSandbox, APodWhoseWorkloadMayHaveRunIsNeverDeleted) {
  Pod failing = Outdated(RefusedPod("a"));
  failing.verdict->released_at = "2026-01-01T00:00:00Z";
  EXPECT_EQ(NamesOf(PlanSandbox({}, FactsWith({failing}, kNow + 24h)).deletions), "");
}

TEST(PlanSandbox, ABreachUnderStopEndsThePodAndStaysOnRecord) {
  Pod pod = ReadyPod("a");
  pod.verdict->conclusion = {Truth::kFalse, {reason::kNetworkPolicyNotEnforced}};
  pod.verdict->breach = OnBreach::kReport;
  EXPECT_FALSE(PlanSandbox({}, FactsWith({pod})).stop);
  pod.verdict->breach = OnBreach::kStop;
  EXPECT_TRUE(PlanSandbox({.discards_workspace = true}, FactsWith({pod})).stop);

  const SandboxPlan later = PlanSandbox(After(pod), FactsWith({}));
  EXPECT_FALSE(later.needs_pod);
  EXPECT_TRUE(later.status.evidence);
  EXPECT_EQ(StateOf(later.status.conditions), "False Breached");
  EXPECT_EQ(StateOf(later.status.conditions, kContained), "False NetworkPolicyNotEnforced");
}

TEST(PlanSandbox, AHeldPodGivesWayAndIsGoneBeforeTheNextComes) {
  const Sandbox held = After(RefusedPod("a"));
  EXPECT_EQ(NamesOf(PlanSandbox(held, FactsWith({Outdated(RefusedPod("a"))})).deletions), "a");
  EXPECT_FALSE(PlanSandbox(held, FactsWith({Deleting(RefusedPod("a"))})).needs_pod);
  const SandboxPlan next = PlanSandbox(held, FactsWith({}));
  EXPECT_TRUE(next.needs_pod);
  EXPECT_FALSE(next.status.evidence);
}

TEST(PlanSandbox, EachRefusedPodIsGivenLongerThanTheLast) {
  const Sandbox held = After(StartingPod("a"), kNow);
  Pod pod = RefusedPod("a");
  std::vector<long> minutes;
  for (pod.meta.created = kNow; minutes.size() < 6;) {
    const TimePoint replaced = PlanSandbox(held, FactsWith({pod}, pod.meta.created)).look_again.value();
    minutes.push_back((replaced - pod.meta.created) / 1min);
    pod.meta.created = replaced;
  }
  EXPECT_EQ(minutes, (std::vector<long>{1, 1, 2, 4, 8, 10}));
}

TEST(PlanSandbox, OfTwoPodsItKeepsTheOneThatItReported) {
  EXPECT_EQ(NamesOf(PlanSandbox(After(ReadyPod("b")), FactsWith({ReadyPod("a"), ReadyPod("b")})).deletions), "a");
}

TEST(PlanSandbox, OfTwoRunningPodsItDeletesNoneBeforeItHasReportedOne) {
  EXPECT_EQ(NamesOf(PlanSandbox({}, FactsWith({ReadyPod("a"), ReadyPod("b")})).deletions), "");
  EXPECT_EQ(NamesOf(PlanSandbox({}, FactsWith({ReadyPod("a"), StartingPod("b")})).deletions), "b");
}

Sandbox Then(Sandbox sandbox, const std::vector<Pod>& pods, TimePoint when = kNow) {
  PodFacts facts = FactsWith(pods, when);
  const SandboxPlan plan = PlanSandbox(sandbox, facts);
  sandbox.status = plan.status;
  if (plan.status.files != FilesState::kCollecting) return sandbox;
  facts.last_operation = std::make_shared<OperationResult>(OperationResult{plan.operation.value()});  // it has nothing
  sandbox.status = PlanSandbox(sandbox, facts).status;
  return sandbox;
}

TEST(PlanSandbox, AHeldPodWithoutTheKeptClaimsGivesWay) {
  Sandbox sandbox;
  sandbox.status.volume_claims = {{"work", "work-a"}};
  Pod pod = StartingPod("b");
  pod.pvc_names = sandbox.status.volume_claims;
  EXPECT_EQ(NamesOf(PlanSandbox(sandbox, FactsWith({pod})).deletions), "");
  pod.pvc_names = StringMap{{"work", "work-b"}};
  EXPECT_EQ(NamesOf(PlanSandbox(sandbox, FactsWith({pod})).deletions), "b");
}

TEST(PlanSandbox, ASuspensionIsCarriedThroughAndThenANewPodKeepsTheClaims) {
  Pod pod = ReadyPod("a");
  pod.pvc_names = StringMap{{"work", "work-a"}};
  Sandbox sandbox = After(pod);
  sandbox.mode = OperatingMode::kSuspended;
  sandbox.discards_workspace = true;
  EXPECT_TRUE(PlanSandbox(sandbox, FactsWith({pod})).retire);
  sandbox = Then(sandbox, {pod});
  EXPECT_EQ(StateOf(Then(sandbox, {}).status.conditions, kSuspended), "True Suspended");

  sandbox.mode = OperatingMode::kRunning;
  EXPECT_TRUE(PlanSandbox(sandbox, FactsWith({pod})).retire);
  EXPECT_FALSE(PlanSandbox(sandbox, FactsWith({})).needs_pod);
  sandbox = Then(sandbox, {});
  EXPECT_TRUE(PlanSandbox(sandbox, FactsWith({})).needs_pod);
  EXPECT_EQ(sandbox.status.volume_claims, *pod.pvc_names);
  EXPECT_EQ(sandbox.status.pod_replacements, 0);
}

TEST(PlanSandbox, AnEvictedPodIsReplacedOnlyUnderRecreateAndNeverSilently) {
  Pod evicted = ReadyPod("a");
  evicted.eviction = "the node is low on disk";
  Sandbox sandbox = After(ReadyPod("a"));
  EXPECT_EQ(StateOf(Then(Then(sandbox, {evicted}), {}).status.conditions, kFinished), "True Evicted");

  sandbox.recreate = true;
  EXPECT_TRUE(PlanSandbox(sandbox, FactsWith({evicted})).retire);
  sandbox = Then(Then(sandbox, {evicted}), {});
  EXPECT_EQ(StateOf(sandbox.status.conditions), "False Replacing");
  EXPECT_EQ(sandbox.status.pod_replacements, 1);
  EXPECT_TRUE(PlanSandbox(sandbox, FactsWith({})).needs_pod);
}

TEST(PlanSandbox, AFinishedPodIsNotRunAgainAndStartsItsOwnClock) {
  Pod ended = ReadyPod("a");
  ended.phase = Phase::kFailed;
  ended.problem = {Cause{reason::kPodFailed}};
  ended.exit_code = 3;
  Sandbox sandbox = After(ReadyPod("a"));
  sandbox.recreate = sandbox.delete_on_expiry = true;
  sandbox.ttl_after_finished = 1min;
  sandbox = Then(Then(sandbox, {ended}, kNow + 1h), {}, kNow + 1h);
  EXPECT_EQ(StateOf(sandbox.status.conditions, kFinished), "True PodFailed");
  EXPECT_EQ(sandbox.status.exit_code, 3);
  EXPECT_EQ(PlanSandbox(sandbox, FactsWith({}, kNow + 1h)).look_again, kNow + 61min);
  EXPECT_TRUE(PlanSandbox(sandbox, FactsWith({}, kNow + 61min)).remove);
}

TEST(PlanSandbox, ResumingAFinishedSandboxEarlyForgetsItsDeadline) {
  Pod ended = ReadyPod("a");
  ended.phase = Phase::kSucceeded;
  ended.problem = {Cause{reason::kPodSucceeded}};
  Sandbox sandbox = Then({.ttl_after_finished = 1min, .status = After(ReadyPod("a")).status}, {ended});
  ASSERT_TRUE(sandbox.status.expires_at);
  for (const OperatingMode mode : {OperatingMode::kSuspended, OperatingMode::kRunning}) {
    sandbox.mode = mode;
    ++sandbox.meta.generation;
    sandbox = Then(sandbox, {ended});
  }
  EXPECT_FALSE(Then(sandbox, {}).status.expires_at);
}

TEST(PlanSandbox, ABoundaryEndsAWorkloadThatNeverBecomesReady) {
  Pod unready = ReadyPod("a");
  unready.ready = false;
  unready.verdict->released_at = FormatTime(kNow);
  PodFacts facts = FactsWith({unready}, kNow + 1h);
  EXPECT_FALSE(PlanSandbox({.ttl = 1min}, facts).stop);
  facts.bounds.boundaries = {std::make_shared<policy::Boundary>(policy::Boundary{.max_ttl = 1h})};
  EXPECT_TRUE(PlanSandbox({.discards_workspace = true}, facts).stop);
}

TEST(PlanSandbox, ATtlCountsFromFirstReadyAndCanBeExtendedUntilItEnds) {
  Sandbox sandbox = Then({.ttl = 1h}, {StartingPod("a")}, kNow - 1h);
  EXPECT_FALSE(sandbox.status.expires_at);
  sandbox = Then(sandbox, {ReadyPod("a")});
  const Sandbox expired = Then(sandbox, {ReadyPod("a")}, kNow + 1h);
  const auto extended = [](Sandbox each) {
    each.ttl = 2h;
    ++each.meta.generation;
    return StateOf(Then(each, {ReadyPod("a")}, kNow + 1h).status.conditions);
  };
  EXPECT_EQ(extended(sandbox), "True Running");
  EXPECT_EQ(extended(expired), "False Expired");
}

}  // namespace
}  // namespace proofbox
