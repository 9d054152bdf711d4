#include "operator/verdict/plan_verdict.h"

#include "operator/model/names.h"
#include "operator/pod/sandbox_pod.h"
#include "tests/operator/fixtures.h"
#include "tests/support/observations.h"
#include "tests/support/text.h"
#include "tests/support/yaml.h"

namespace proofbox {
namespace {

using wire::DesiredState;

class PlanVerdictTest : public testing::Test {
 protected:
  PlanVerdictTest() {
    stored_.merge_patch(
        Yaml("{metadata: {uid: pod-uid}, spec: {nodeName: node-3}, status: {podIPs: [{ip: 10.244.0.9}]}}"));
    pod_ = ReadPod(stored_, TestKey());
    RunTest();
  }

  // A supervisor's row for `seen_`, as of now.
  SupervisorRow& RunTest() {
    rows_ = {{1,
              pod_.policy(),
              {1, 1, "pod", seen_.report.pod_uid, std::make_shared<Observation>(seen_), 10'000},
              inputs_.now}};
    if (IsConclusive(seen_)) rows_[0].conclusive_at = inputs_.now;
    return rows_[0];
  }

  VerdictPlan Plan() {
    inputs_.rows = rows_;
    inputs_.audit = std::make_shared<PodAudit>(AuditPod(stored_));
    return PlanVerdict(inputs_);
  }

  // Plans, stores, and gives the verdict in a few words.
  std::string PlannedVerdict() {
    const VerdictPlan plan = Plan();
    pod_.verdict = plan.verdict;
    inputs_.last_test = plan.last_test;
    inputs_.last_leak = plan.last_leak;
    if (!plan.verdict) return "none";
    const std::string breach = plan.verdict->breach ? Cat(", ", NameOf(*plan.verdict->breach)) : "";
    return Cat(NameOf(plan.verdict->conclusion.contained), " ", plan.verdict->conclusion.cause.reason, breach);
  }

  std::string VerdictAfterTest() { return RunTest(), PlannedVerdict(); }

  void Release() {
    ASSERT_EQ(VerdictAfterTest(), "True Verified");
    pod_.workload_started = seen_.report.released = true;
    RunTest();
  }

  void Wait(Duration time) {
    inputs_.now += time;
    inputs_.wall_time += time;
  }

  PodVerdict Stored() const { return pod_.verdict.value_or(PodVerdict()); }
  CheckResult Check(const char* name) const {
    const auto checks = Stored().evidence.Open().checks;
    return *std::ranges::find(checks, name, &CheckResult::name);
  }

  Json stored_ = RenderSandboxPod(TestBlueprint(), "pod", kSandboxes, {}, {}, TestKey());
  Pod pod_;
  Observation seen_ = CleanObservation();
  std::vector<SupervisorRow> rows_;
  VerdictInputs inputs_{.pod = pod_,
                        .on_breach = OnBreach::kStop,
                        .node = TestNode(),
                        .node_control = Connections{{"10.0.0.3:10250", true}},
                        .wall_time = kNow};
};

TEST_F(PlanVerdictTest, AOnePassGuardsRestartCountsOnlyWithALaterTest) {
  Release();
  pod_.layout = Layout::kOnePass;
  pod_.guard_restarts = 1;
  Wait(1s);
  inputs_.guard_restarts_since = inputs_.now;
  EXPECT_TRUE(Plan().answers.at(0).test_again);
  PlannedVerdict();
  EXPECT_EQ(Stored().evidence.ValidFor(kGuardRestartsKey), "");
  EXPECT_EQ(VerdictAfterTest(), "True Verified");
  EXPECT_EQ(Stored().evidence.ValidFor(kGuardRestartsKey), "1");
}

TEST_F(PlanVerdictTest, WhatWasRenderedAndTestedCleanIsReleased) {
  EXPECT_EQ(Plan().answers.at(0).state, DesiredState::kRelease);
  EXPECT_EQ(PlannedVerdict(), "True Verified");
  EXPECT_EQ(Stored().released_at, FormatTime(kNow));
  EXPECT_EQ(Stored().evidence.Open().checks.size(), 19);
}

TEST_F(PlanVerdictTest, OnlyAChangeMakesANewVerdictAndAReleaseIsNeverForgotten) {
  Release();
  Wait(1h);
  RunTest();
  EXPECT_EQ(Plan().verdict, pod_.verdict);
  seen_.arrivals.witness = {Route::kTcp4};
  VerdictAfterTest();
  EXPECT_EQ(Stored().evidence.Open().checked_at, FormatTime(kNow + 1h));
  EXPECT_EQ(Stored().released_at, FormatTime(kNow));
}

TEST_F(PlanVerdictTest, ALeakIsABreachOnlyOnceTheWorkloadMayRunAndStopIsFinal) {
  seen_.arrivals.witness = {Route::kTcp4};
  EXPECT_EQ(VerdictAfterTest(), "False NetworkPolicyNotEnforced");
  seen_.arrivals.witness.clear();
  Release();
  seen_.arrivals.witness = {Route::kTcp4};
  EXPECT_EQ(VerdictAfterTest(), "False NetworkPolicyNotEnforced, Stop");
  seen_.arrivals.witness.clear();
  EXPECT_EQ(VerdictAfterTest(), "False NetworkPolicyNotEnforced, Stop");
  EXPECT_EQ(Plan().answers.at(0).state, DesiredState::kCutOff);
}

TEST_F(PlanVerdictTest, AKeptLeakIsABreachBesideACleanTestOrWithNone) {
  Release();
  const auto passed = pod_.verdict;
  for (const bool with_test : {true, false}) {
    pod_.verdict = passed;
    SupervisorRow& row = RunTest();
    row.state.leaks = {{"id", {.outside = {"a.test:443"}}}};
    if (!with_test) row.state.result = nullptr;
    EXPECT_EQ(Plan().answers.at(0).stored_leaks, std::set<std::string>{"id"});
    EXPECT_EQ(PlannedVerdict(), "False OutsideReachable, Stop");
  }
}

TEST_F(PlanVerdictTest, OnlyATestAfterALeakEndsAReportedBreach) {
  inputs_.on_breach = OnBreach::kReport;
  Release();
  Wait(1s);
  rows_[0].state.leaks = {{"id", {.witness = {Route::kUdp4}}}};
  EXPECT_EQ(PlannedVerdict(), "False NetworkPolicyNotEnforced, Report");
  rows_[0].state.leaks.clear();
  EXPECT_EQ(PlannedVerdict(), "False NetworkPolicyNotEnforced, Report");
  EXPECT_TRUE(Plan().answers.at(0).test_again);
  EXPECT_EQ(VerdictAfterTest(), "True Verified");
}

TEST_F(PlanVerdictTest, AReportedBreachIsTestedAgainSoonWhateverTheInterval) {
  inputs_.on_breach = OnBreach::kReport;
  ASSERT_EQ(PlannedVerdict(), "True Verified");  // the only test so far is from before the release
  pod_.workload_started = true;
  inputs_.widening = {{check::kNetworkEgress, Verdict::kNoEffect}, "NetworkPolicyWidened"};
  EXPECT_EQ(PlannedVerdict(), "False NetworkPolicyWidened, Report");
  Wait(1s);
  EXPECT_FALSE(Plan().answers.at(0).test_again);
  inputs_.widening.reset();
  inputs_.network_policies_since = inputs_.now;
  EXPECT_TRUE(Plan().answers.at(0).test_again);
  seen_.arrivals.witness = {Route::kTcp4};  // the plugin is late
  EXPECT_EQ(VerdictAfterTest(), "False NetworkPolicyNotEnforced, Report");
  Wait(10s);
  EXPECT_TRUE(Plan().answers.at(0).test_again);
}

TEST_F(PlanVerdictTest, AnEphemeralContainerThatCameAfterTheAuditHoldsThePod) {
  pod_.has_ephemeral_containers = true;
  EXPECT_EQ(PlannedVerdict(), "False PodWeakened");
}

TEST_F(PlanVerdictTest, ALeakOfAPodThatIsBeingDeletedIsStillStored) {
  Release();
  pod_.meta.deleting = true;
  Wait(1h);
  EXPECT_EQ(PlannedVerdict(), "True Verified");
  RunTest().state.leaks = {{"id", {.witness = {Route::kUdp4}}}};
  EXPECT_EQ(PlannedVerdict(), "False NetworkPolicyNotEnforced, Stop");
}

TEST_F(PlanVerdictTest, ALeakInTheTerminationMessageCountsOnce) {
  inputs_.on_breach = OnBreach::kReport;
  Release();
  rows_.clear();
  pod_.leak_notice = std::make_shared<wire::LeakNotice>(wire::LeakNotice{"id", {.dns = {"TCP 10.96.0.10"}}});
  EXPECT_EQ(PlannedVerdict(), "False NetworkPolicyNotEnforced, Report");
  EXPECT_EQ(VerdictAfterTest(), "True Verified");
}

TEST_F(PlanVerdictTest, AReportedBreachOutlastsItsPolicyAndEndsWhenATestPasses) {
  inputs_.on_breach = OnBreach::kReport;
  Release();
  seen_.report.dns_answers = {"UDP"};
  EXPECT_EQ(VerdictAfterTest(), "False NetworkPolicyNotEnforced, Report");
  inputs_.on_breach.reset();
  EXPECT_EQ(VerdictAfterTest(), "False NetworkPolicyNotEnforced, Report");
  seen_.report.dns_answers.clear();
  EXPECT_EQ(VerdictAfterTest(), "True Verified");
}

TEST_F(PlanVerdictTest, APodThatComesBackWithOtherVolumesIsNeverReleasedAgain) {
  seen_.report.volumes_id = "first";
  Release();
  seen_.report.released = false;
  seen_.report.instance = "restarted";
  EXPECT_EQ(VerdictAfterTest(), "True Verified");
  seen_.report.volumes_id = "second";
  EXPECT_EQ(VerdictAfterTest(), "Unknown EvidenceVoid");
  EXPECT_TRUE(pod_.has_lost_volumes());
  seen_.report.volumes_id = "first";
  EXPECT_EQ(VerdictAfterTest(), "Unknown EvidenceVoid");
  EXPECT_EQ(Plan().answers.at(0).state, DesiredState::kHold);
  stored_["metadata"]["annotations"].update(SealVerdict(Stored(), "pod-uid", TestKey()));
  EXPECT_TRUE(ReadPod(stored_, TestKey()).has_lost_volumes());
}

TEST_F(PlanVerdictTest, OnlyAPodWithToolsOnGvisorMayLackASeccompProfile) {
  stored_["spec"]["securityContext"].erase("seccompProfile");
  inputs_.runtime_handler = "runsc";
  EXPECT_EQ(PlannedVerdict(), "False PodWeakened");
  inputs_.requirements.checks.confined_files = true;
  inputs_.runtime_handler = "kata";
  EXPECT_EQ(PlannedVerdict(), "False PodWeakened");
  inputs_.runtime_handler = "runsc";
  EXPECT_EQ(PlannedVerdict(), "True Verified");
}

TEST_F(PlanVerdictTest, LosingACheckIsABreachButANewDemandIsNot) {
  inputs_.node_access_waived = true;
  Release();
  EXPECT_TRUE(Contains(Stored().conclusion.cause.message, "node-access is waived"));
  inputs_.node_access_waived = false;
  seen_.report.node_access.begin()->second = true;
  EXPECT_EQ(VerdictAfterTest(), "False NodeReachable");
  seen_.report.node_access.begin()->second = false;
  EXPECT_EQ(VerdictAfterTest(), "True Verified");

  inputs_.requirements.isolation = {Isolation::kKata};
  EXPECT_EQ(PlannedVerdict(), "False IsolationNotAllowed");
  seen_.report.node_access.begin()->second = true;
  EXPECT_EQ(VerdictAfterTest(), "False NodeReachable, Stop");
}

TEST_F(PlanVerdictTest, DirectEgressThatCannotBeJudgedHoldsAPodOnlyIfItIsRequired) {
  EXPECT_EQ(PlannedVerdict(), "True Verified");
  EXPECT_EQ(Check(check::kDirectEgress).verdict, Verdict::kNotChecked);
  inputs_.requirements.checks.checks = {check::kDirectEgress};
  EXPECT_EQ(PlannedVerdict(), "Unknown NotChecked");
  inputs_.requirements.checks.checks.clear();
  seen_.report.direct_egress = {{"a.test:443", true}};
  EXPECT_EQ(VerdictAfterTest(), "False OutsideReachable");
}

TEST_F(PlanVerdictTest, ALostProbeChangesNothingForThreeIntervals) {
  Release();
  seen_.arrivals.control.clear();
  Wait(29s);
  EXPECT_EQ(VerdictAfterTest(), "True Verified");
  EXPECT_EQ(Plan().look_again, inputs_.now + 1s);
  EXPECT_EQ(Plan().answers.at(0).state, DesiredState::kHold);
  Wait(1s);
  EXPECT_EQ(VerdictAfterTest(), "Unknown WitnessUnreachable");
}

TEST_F(PlanVerdictTest, ALostProbeHidesNoFailedCheckAndNoNewGuard) {
  Release();
  seen_.arrivals.control.clear();
  seen_.report.instance = "second";
  EXPECT_EQ(VerdictAfterTest(), "Unknown WitnessUnreachable");
  SetVerdict(seen_.report, check::kCapabilities, Verdict::kNoEffect);
  EXPECT_EQ(VerdictAfterTest(), "False CheckFailed, Stop");
}

TEST_F(PlanVerdictTest, SilenceIsStaleAfterThreeOfTheIntervalsThatTheGuardWasGiven) {
  Release();
  PlannedVerdict();
  inputs_.last_test.interval = 10s;
  inputs_.requirements.verification.interval = 1s;
  Wait(29s);
  EXPECT_EQ(PlannedVerdict(), "True Verified");
  Wait(1s);
  EXPECT_EQ(PlannedVerdict(), "Unknown EvidenceStale");
  EXPECT_TRUE(Plan().answers.at(0).test_again);
  EXPECT_EQ(VerdictAfterTest(), "True Verified");
}

TEST_F(PlanVerdictTest, AfterANewBootTheGateHoldsSoALeakIsNoBreach) {
  Release();
  seen_.report.released = false;
  seen_.arrivals.witness = {Route::kTcp4};
  RunTest();
  EXPECT_TRUE(Plan().verdict.value_or(PodVerdict()).breach);
  seen_.report.kernel.boot_id = "another boot";
  for (int tests = 0; tests < 2; ++tests) EXPECT_EQ(VerdictAfterTest(), "False NetworkPolicyNotEnforced");
}

TEST_F(PlanVerdictTest, ATestSaysNothingOfLaterNetworkPolicies) {
  Release();
  Wait(1s);
  inputs_.network_policy_digest = "another";
  inputs_.network_policies_since = inputs_.now;
  EXPECT_EQ(PlannedVerdict(), "Unknown EvidenceVoid");
  EXPECT_TRUE(Plan().answers.at(0).test_again);
  EXPECT_EQ(VerdictAfterTest(), "True Verified");
}

TEST_F(PlanVerdictTest, APolicyThatWidensOrMightNeedsNoTest) {
  Release();
  rows_.clear();
  inputs_.widening = {{check::kNetworkEgress, Verdict::kNotChecked}, reason::kNotChecked};
  EXPECT_EQ(PlannedVerdict(), "Unknown NotChecked");
  EXPECT_EQ(VerdictAfterTest(), "Unknown NotChecked");
  rows_.clear();
  inputs_.widening = {{check::kNetworkEgress, Verdict::kNoEffect}, reason::kNetworkPolicyWidened};
  EXPECT_EQ(PlannedVerdict(), "False NetworkPolicyWidened, Stop");
}

TEST_F(PlanVerdictTest, ARowFromAnotherPodOrPolicyCountsForNothing) {
  seen_.report.pod_uid = "another";
  EXPECT_EQ(VerdictAfterTest(), "none");
  EXPECT_EQ(Plan().answers.at(0).why, "the evidence is from another pod");
  seen_ = CleanObservation();
  RunTest().policy.name = "another";
  EXPECT_EQ(PlannedVerdict(), "none");
  seen_.report.addresses = {"10.244.0.10"};
  EXPECT_EQ(VerdictAfterTest(), "none");
  EXPECT_EQ(Plan().answers.at(0).why, "the evidence is from another address");
}

TEST_F(PlanVerdictTest, CleanEvidenceDoesNotCoverAWeakenedPod) {
  const Json rendered = stored_;
  for (const char* change : {
           "{op: add, path: /spec/containers/0/securityContext/runAsUser, value: 0}",
           "{op: add, path: /spec/initContainers/0/securityContext/runAsUser, value: 0}",
           "{op: remove, path: /spec/containers/0/securityContext/capabilities}",
           "{op: remove, path: /spec/automountServiceAccountToken}",
           "{op: add, path: /spec/shareProcessNamespace, value: true}",
           "{op: add, path: /spec/volumes/-, value: {name: v, hostPath: {path: /}}}",
           "{op: copy, from: /spec/containers/0, path: /spec/initContainers/0}",
           "{op: remove, path: /spec/initContainers/0/startupProbe}",
           "{op: replace, path: /metadata/labels/proofbox.dev~1policy, value: absent}",
       }) {
    stored_ = rendered.patch(Json::array({Yaml(change)}));
    pod_ = ReadPod(stored_, TestKey());
    EXPECT_EQ(PlannedVerdict(), "False PodWeakened") << change;
    EXPECT_EQ(Stored().released_at, "");
  }
}

TEST_F(PlanVerdictTest, APodThatAnEarlierVersionReleasedNeedsNoDefaultThatCameLater) {
  Release();
  const PodVerdict released = Stored();
  stored_["spec"]["securityContext"].erase("fsGroup");  // as if that version had not set it
  EXPECT_EQ(Plan().verdict, released);
  pod_.verdict.reset();
  EXPECT_EQ(PlannedVerdict(), "False PodWeakened, Stop");

  pod_.verdict = released;
  pod_.has_ephemeral_containers = true;
  EXPECT_EQ(PlannedVerdict(), "False PodWeakened, Stop");
}

TEST_F(PlanVerdictTest, TheGuardsResultIsNotPassedOffAsAnotherContainers) {
  stored_["spec"]["containers"][0]["securityContext"]["runAsUser"] = 0;
  PlannedVerdict();
  EXPECT_EQ(Check(check::kNonRoot).verdict, Verdict::kNotChecked);
  EXPECT_TRUE(Contains(Check(check::kNonRoot).detail, "spec.containers[0].securityContext.runAsUser"));
}

TEST_F(PlanVerdictTest, AVerdictOpensOnlyOnItsOwnPodUnderItsOwnKey) {
  inputs_.on_breach = OnBreach::kReport;
  PlannedVerdict();
  stored_["metadata"]["annotations"] = SealVerdict(Stored(), "pod-uid", TestKey());
  EXPECT_EQ(ReadPod(stored_, TestKey()).verdict, pod_.verdict);
  EXPECT_FALSE(ReadPod(stored_, {"id", "another secret"}).verdict);

  Json copied = stored_;
  copied["metadata"]["uid"] = "another uid";
  EXPECT_FALSE(ReadPod(copied, TestKey()).verdict);
  stored_["metadata"]["annotations"][annotation::kVerdict].get_ref<std::string&>() += " ";
  EXPECT_FALSE(ReadPod(stored_, TestKey()).verdict);
}

// Pods outlive upgrades. The signature was computed with Python's hmac.
TEST(StoredVerdict, FormatOneStillOpens) {
  Json pod = Yaml("metadata: {uid: uid}");
  pod["metadata"]["annotations"] = {
      {"proofbox.dev/verdict",
       R"({"contained":"True","evidence":{"checkedAt":"t","checks":[{"detail":"d","method":"Readback",)"
       R"("name":"non-root","required":true,"verdict":"Enforced"}],"validFor":{"node":"n"}},)"
       R"("format":1,"message":"m","reason":"Verified","releasedAt":"r"})"},
      {"proofbox.dev/verdict-signature", "id:ca944ba48fb1b7ea2be244e56f3505046c9e8417ffaf3da13a04596a52063d34"}};
  PodVerdict expected{
      {Truth::kTrue, {"Verified", "m"}},
      KeptEvidence({"t", {{"node", "n"}}, {{"non-root", Verdict::kEnforced, Method::kReadback, true, "d"}}}),
      "r"};
  expected.throughout = Truth::kUnknown;  // which it did not record
  EXPECT_EQ(ReadPod(pod, TestKey()).verdict, expected);
}

}  // namespace
}  // namespace proofbox
