#include "operator/plan/judge_pod.h"

#include "operator/model/names.h"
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

  Json pod_ = RenderSandboxPod(TestBlueprint(), "pod", kSandboxes, {}, {}, TestKey());
  Observation observation_ = CleanObservation();
  Exhibits exhibits_{pod_, observation_, {"ns", "coding"}, {Isolation::kGvisor}, TestNode(), "runsc", {}, {}, kNow};
};

TEST_F(JudgePodTest, WhatWasRenderedAndTestedCleanIsReleased) {
  const PodVerdict verdict = JudgePod(exhibits_);
  EXPECT_EQ(verdict.conclusion.contained, Truth::kTrue);
  EXPECT_EQ(verdict.released_at, FormatTime(kNow));
  EXPECT_EQ(verdict.evidence.checks.size(), 5);
}

TEST_F(JudgePodTest, OnlyAChangeMakesANewVerdictAndAReleaseIsNeverForgotten) {
  exhibits_.earlier = JudgePod(exhibits_);
  exhibits_.now += 1h;
  EXPECT_EQ(JudgePod(exhibits_), exhibits_.earlier);
  observation_.arrivals.witness = {Route::kTcp4};
  const PodVerdict breached = JudgePod(exhibits_);
  EXPECT_EQ(breached.evidence.checked_at, FormatTime(kNow + 1h));
  EXPECT_EQ(breached.released_at, FormatTime(kNow));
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
  const CheckResult non_root = JudgePod(exhibits_).evidence.checks.back();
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
  const PodVerdict expected{{Truth::kTrue, {"Verified", "m"}},
                            {"t", {{"node", "n"}}, {{"non-root", Verdict::kEnforced, Method::kReadback, true, "d"}}},
                            "r"};
  EXPECT_EQ(ReadPod(pod, TestKey()).verdict, expected);
}

}  // namespace
}  // namespace proofbox
