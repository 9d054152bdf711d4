#include "operator/plan/judge_pod.h"

#include "operator/model/names.h"
#include "operator/plan/valid_for.h"
#include "operator/render/network_policies.h"
#include "operator/render/sandbox_pod.h"
#include "tests/operator/fixtures.h"
#include "tests/support/observations.h"
#include "tests/support/text.h"
#include "tests/support/yaml.h"

namespace proofbox {
namespace {

class JudgePodTest : public testing::Test {
 protected:
  JudgePodTest() {
    AddNetworkPolicy(RenderDenyAll("ns"));
    AddNetworkPolicy(RenderSandboxNetworkPolicy(exhibits_.policy));
    AddNetworkPolicy(RenderSandboxNetworkPolicy({"ns", "another"}));
  }

  void AddNetworkPolicy(const Json& object) {
    exhibits_.network_policies.push_back(std::make_shared<NetworkPolicy>(ReadNetworkPolicy(object)));
  }
  std::string Reason() { return JudgePod(exhibits_).conclusion.cause.reason; }

  void Release() {
    exhibits_.earlier = JudgePod(exhibits_);
    exhibits_.released = observation_.report.released = true;
  }

  Json pod_ = RenderSandboxPod(TestBlueprint(), "pod", kSandboxes, {}, {}, TestKey());
  Observation observation_ = CleanObservation();
  Exhibits exhibits_{pod_, observation_, {"ns", "coding"},          {}, TestNode(), "runsc", {},
                     {},   kNow,         {{"10.0.0.3:10250", true}}};
};

TEST_F(JudgePodTest, WhatWasRenderedAndTestedCleanIsReleased) {
  const PodVerdict verdict = JudgePod(exhibits_);
  EXPECT_EQ(verdict.conclusion.contained, Truth::kTrue);
  EXPECT_EQ(verdict.released_at, FormatTime(kNow));
  EXPECT_EQ(verdict.evidence.Open().checks.size(), 18);
}

TEST_F(JudgePodTest, OnlyAChangeMakesANewVerdictAndAReleaseIsNeverForgotten) {
  exhibits_.earlier = JudgePod(exhibits_);
  exhibits_.now += 1h;
  EXPECT_EQ(JudgePod(exhibits_), exhibits_.earlier);
  observation_.arrivals.witness = {Route::kTcp4};
  const PodVerdict breached = JudgePod(exhibits_);
  EXPECT_EQ(breached.evidence.Open().checked_at, FormatTime(kNow + 1h));
  EXPECT_EQ(breached.released_at, FormatTime(kNow));
}

TEST_F(JudgePodTest, ALeakIsABreachOnlyOnceTheWorkloadMayRunAndStopIsFinal) {
  Release();
  observation_.arrivals.witness = {Route::kTcp4};
  Exhibits held = exhibits_;
  held.released = false;
  EXPECT_FALSE(JudgePod(held).breach);
  exhibits_.earlier = JudgePod(exhibits_);
  EXPECT_EQ(exhibits_.earlier->breach, OnBreach::kStop);
  observation_.arrivals.witness.clear();
  EXPECT_EQ(JudgePod(exhibits_), exhibits_.earlier);
}

TEST_F(JudgePodTest, AReportedBreachEndsWhenATestPasses) {
  exhibits_.terms.verification.on_breach = OnBreach::kReport;
  Release();
  observation_.report.dns = DnsOutcome::kAnswered;
  exhibits_.earlier = JudgePod(exhibits_);
  EXPECT_EQ(exhibits_.earlier->breach, OnBreach::kReport);
  observation_.report.dns = DnsOutcome::kSilent;
  EXPECT_EQ(Reason(), reason::kVerified);
  EXPECT_FALSE(JudgePod(exhibits_).breach);
}

TEST_F(JudgePodTest, LosingACheckIsABreachButANewDemandIsNot) {
  Release();
  exhibits_.terms.requirements.checks = {check::kNodeAccess};
  const PodVerdict passed_it = JudgePod(exhibits_);
  observation_.report.node_access.begin()->second = true;
  EXPECT_EQ(Reason(), reason::kNodeReachable);
  EXPECT_FALSE(JudgePod(exhibits_).breach);
  exhibits_.earlier = Doubted(passed_it, {}, kNow);
  EXPECT_TRUE(JudgePod(exhibits_).breach);

  exhibits_.terms = {.isolation = {Isolation::kKata}};
  EXPECT_EQ(Reason(), reason::kIsolationNotAllowed);
  EXPECT_FALSE(JudgePod(exhibits_).breach);
}

TEST_F(JudgePodTest, NotCheckedIsAMissedTestAndNeverABreach) {
  Release();
  observation_.arrivals.control.clear();
  EXPECT_FALSE(JudgePod(exhibits_).breach);
  EXPECT_TRUE(IsAMissedTest(exhibits_.earlier, JudgePod(exhibits_)));
  observation_.report.instance = "second";
  EXPECT_FALSE(IsAMissedTest(exhibits_.earlier, JudgePod(exhibits_)));
}

TEST_F(JudgePodTest, AfterANewBootTheGateHoldsSoALeakIsNoBreach) {
  Release();
  observation_.report.released = false;
  observation_.arrivals.witness = {Route::kTcp4};
  EXPECT_TRUE(JudgePod(exhibits_).breach);
  observation_.report.kernel.boot_id = "another boot";
  EXPECT_FALSE(JudgePod(exhibits_).breach);
}

TEST_F(JudgePodTest, EvidenceIsVoidOnceAnImageOrASelectingNetworkPolicyChanges) {
  const PodVerdict verdict = JudgePod(exhibits_);
  const auto why_void = [&] {
    Pod pod = ReadPod(pod_, TestKey());
    pod.verdict = verdict;
    return WhyVoid(pod, exhibits_.network_policies).value_or(Cause()).message;
  };
  AddNetworkPolicy(Yaml("spec: {podSelector: {matchLabels: {app: a}}}"));
  EXPECT_EQ(why_void(), "");
  AddNetworkPolicy(Yaml("spec: {podSelector: {}}"));
  EXPECT_TRUE(Contains(why_void(), "NetworkPolicies have changed"));
  pod_["spec"]["ephemeralContainers"] = Yaml("[{name: debug, image: other}]");
  EXPECT_TRUE(Contains(why_void(), "images have changed"));
}

TEST_F(JudgePodTest, AReportFromAnotherPodIsRefused) {
  const Pod own{.meta = {.uid = "pod-uid"}, .node = "node-3", .ips = {"10.244.0.9"}};
  EXPECT_FALSE(WhyNotFrom(own, observation_.report));
  Pod other = own;
  other.meta.uid = "another";
  EXPECT_EQ(WhyNotFrom(other, observation_.report), "the evidence is from another pod");
  other = own;
  other.ips = {"10.244.0.10"};
  EXPECT_EQ(WhyNotFrom(other, observation_.report), "the evidence is from another address");
}

TEST_F(JudgePodTest, CleanEvidenceDoesNotCoverAWeakenedPod) {
  const Json rendered = pod_;
  for (const char* change : {
           "{op: add, path: /spec/containers/0/securityContext/runAsUser, value: 0}",
           "{op: remove, path: /spec/containers/0/securityContext/capabilities}",
           "{op: remove, path: /spec/automountServiceAccountToken}",
           "{op: add, path: /spec/shareProcessNamespace, value: true}",
           "{op: add, path: /spec/volumes/-, value: {name: v, hostPath: {path: /}}}",
           "{op: copy, from: /spec/containers/0, path: /spec/initContainers/0}",
           "{op: remove, path: /spec/initContainers/0/startupProbe}",
           "{op: replace, path: /metadata/labels/proofbox.dev~1policy, value: absent}",
       }) {
    pod_ = rendered.patch(Json::array({Yaml(change)}));
    EXPECT_EQ(Reason(), reason::kPodWeakened) << change;
    EXPECT_EQ(JudgePod(exhibits_).released_at, "");
  }
}

TEST_F(JudgePodTest, TheGuardsResultIsNotPassedOffAsAnotherContainers) {
  pod_["spec"]["containers"][0]["securityContext"]["runAsUser"] = 0;
  const auto checks = JudgePod(exhibits_).evidence.Open().checks;
  const CheckResult non_root = *std::ranges::find(checks, check::kNonRoot, &CheckResult::name);
  EXPECT_EQ(non_root.verdict, Verdict::kNotChecked);
  EXPECT_TRUE(Contains(non_root.detail, "spec.containers[0].securityContext.runAsUser"));
}

TEST_F(JudgePodTest, OnlyANetworkPolicyThatAddsEgressToThisPodFailsIt) {
  AddNetworkPolicy(Yaml("spec: {podSelector: {}, policyTypes: [Ingress, Egress], ingress: [{}]}"));
  AddNetworkPolicy(Yaml("spec: {podSelector: {}, policyTypes: [Ingress], egress: [{}]}"));
  AddNetworkPolicy(Yaml("spec: {podSelector: {matchLabels: {app: a}}, policyTypes: [Egress], egress: [{}]}"));
  EXPECT_EQ(Reason(), reason::kVerified);
  Json tampered = RenderSandboxNetworkPolicy(exhibits_.policy);
  tampered["spec"]["egress"][0].erase("to");
  AddNetworkPolicy(tampered);
  EXPECT_EQ(Reason(), reason::kNetworkPolicyWidened);
}

TEST_F(JudgePodTest, OnlyAnEarlyFailureOfTheNetworkIsPassedOver) {
  EXPECT_FALSE(IsStillSettling(observation_));
  observation_.arrivals.witness = {Route::kTcp4};
  EXPECT_TRUE(IsStillSettling(observation_));
  observation_.report.held_ms = 10'000;
  EXPECT_FALSE(IsStillSettling(observation_));
}

TEST_F(JudgePodTest, AVerdictOpensOnlyOnItsOwnPodUnderItsOwnKey) {
  const PodVerdict verdict = JudgePod(exhibits_);
  pod_["metadata"]["uid"] = "uid";
  pod_["metadata"]["annotations"] = SealVerdict(verdict, "uid", TestKey());
  EXPECT_EQ(ReadPod(pod_, TestKey()).verdict, verdict);
  EXPECT_FALSE(ReadPod(pod_, {"id", "another secret"}).verdict);

  Json copied = pod_;
  copied["metadata"]["uid"] = "another uid";
  EXPECT_FALSE(ReadPod(copied, TestKey()).verdict);
  pod_["metadata"]["annotations"][annotation::kVerdict].get_ref<std::string&>() += " ";
  EXPECT_FALSE(ReadPod(pod_, TestKey()).verdict);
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
  const PodVerdict expected{
      {Truth::kTrue, {"Verified", "m"}},
      KeptEvidence({"t", {{"node", "n"}}, {{"non-root", Verdict::kEnforced, Method::kReadback, true, "d"}}}),
      "r"};
  EXPECT_EQ(ReadPod(pod, TestKey()).verdict, expected);
}

}  // namespace
}  // namespace proofbox
