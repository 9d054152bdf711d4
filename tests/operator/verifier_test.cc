#include "operator/verdict/verifier.h"

#include <gtest/gtest.h>

#include "lib/api/reasons.h"
#include "operator/model/names.h"
#include "operator/pod/sandbox_pod.h"
#include "operator/policy/render_network_policies.h"
#include "operator/verdict/node_controls.h"
#include "tests/operator/context_fixture.h"
#include "tests/support/observations.h"
#include "tests/support/text.h"

namespace proofbox {
namespace {

// Holds one pod, and honours a patch's version.
class OnePodServer : public ScriptedTransport {
 public:
  Result<kube::Reply> Send(const kube::Request& request) override {
    requests.push_back(request);
    if (down) return Fail("connection refused");
    if (pod.is_null()) return kube::Reply{404, "{}"};
    if (request.method != "PATCH") return kube::Reply{200, Dump(pod)};
    const Json patch = Json::parse(request.body);
    const std::string expected = TextAt(patch, "metadata.resourceVersion");
    if (!expected.empty() && expected != Cat(version_)) return kube::Reply{409, "{}"};
    Change(patch);
    return kube::Reply{200, Dump(pod)};
  }

  void Change(const Json& patch) {
    pod.merge_patch(patch);
    pod["metadata"]["resourceVersion"] = Cat(++version_);
  }

  Json pod;
  bool down = false;

 private:
  int version_ = 0;
};

class VerifierTest : public ContextTest<OnePodServer> {
 protected:
  void SetUp() override {
    context_.answer_row = [this](LinkId, const wire::RowAnswer& answer) { answers_.push_back(answer); };
    context_.node_control = [](const Pod&) { return Connections{{"10.0.0.3:10250", true}}; };
    context_.steady_now = [this] { return now_; };
    Blueprint blueprint = TestBlueprint();
    blueprint.policy = policy_;
    api_.pod = RenderSandboxPod(blueprint, "pod", kSandboxes, {}, {}, key_);
    api_.Change(Yaml("{metadata: {uid: pod-uid}, spec: {nodeName: node}, status: {podIPs: [{ip: 10.244.0.9}]}}"));
    cluster_.pods.store().Changed(api_.pod);
    cluster_.nodes.store().Changed(
        Yaml("{metadata: {name: node, resourceVersion: '1'}, status: {nodeInfo: {bootID: node}}}"));
    for (const Json& each : {RenderDenyAll("ns"), RenderSandboxNetworkPolicy(policy_)})
      Put(cluster_.network_policies, each);
    if (reads_foreign_kinds_) ReadForeignKinds();
  }

  void ReadForeignKinds() {
    for (auto& cache : cluster_.foreign_policies) {
      cache.store().BeginList();
      cache.store().EndList(0);
    }
  }

  void Put(auto& cache, Json object) {
    object["metadata"]["resourceVersion"] = Cat(++versions_);
    cache.store().Changed(object);
  }

  // Gives the answer's state, or "silent".
  std::string Report(const Leaks& leaks = {}) {
    const wire::PodRow row{1, ++revision_, "pod", "pod-uid", std::make_shared<Observation>(seen_), 10'000, 0, 0, leaks};
    cluster_.rows.Put(1, policy_, row, now_);
    return Reconcile();
  }

  std::string Reconcile() {
    answers_.clear();
    std::ignore = verifier_.Reconcile({"ns", "pod"});
    return answers_.empty() ? "silent" : std::string(NameOf(answers_.back().state));
  }

  void Release() {
    ASSERT_EQ(Report(), "Release");
    seen_.report.released = true;
    api_.requests.clear();
  }

  PodVerdict Stored() const { return ReadPod(api_.pod, key_).verdict.value_or(PodVerdict()); }

  const ObjectKey policy_{"ns", "default"};
  const Leaks leak_ = {{"id", {.witness = {Route::kUdp4}}}};
  Verifier verifier_{context_};
  Observation seen_ = CleanObservation();
  std::vector<wire::RowAnswer> answers_;
  Instant now_;
  std::uint64_t versions_ = 0, revision_ = 0;
  bool reads_foreign_kinds_ = true;
};

class UnreadKindTest : public VerifierTest {
 protected:
  UnreadKindTest() { reads_foreign_kinds_ = false; }
};

TEST_F(UnreadKindTest, NoPodIsReleasedUntilEveryKindOfNetworkPolicyHasBeenRead) {
  EXPECT_EQ(Report(), "Hold");
  EXPECT_TRUE(Contains(Stored().conclusion.cause.message, kForeignKinds.front().name));
  ReadForeignKinds();
  EXPECT_EQ(Report(), "Release");
}

TEST_F(VerifierTest, ARunningPodIsJudgedAgainWithoutTheApiServer) {
  Release();
  EXPECT_EQ(Report(), "Release");
  EXPECT_EQ(Reconcile(), "silent");
  seen_.arrivals.control.clear();
  EXPECT_EQ(Report(), "Hold");
  EXPECT_TRUE(api_.requests.empty());
}

TEST_F(VerifierTest, NeitherAReleaseNorAReceiptForALeakGoesOutBeforeTheVerdictIsStored) {
  api_.down = true;
  EXPECT_EQ(Report(), "silent");
  api_.down = false;
  Release();
  api_.down = true;
  EXPECT_EQ(Report(leak_), "silent");
  api_.down = false;
  EXPECT_EQ(Reconcile(), "CutOff");
  EXPECT_EQ(answers_.at(0).stored_leaks, std::set<std::string>{"id"});
  EXPECT_EQ(Stored().breach, OnBreach::kStop);
}

TEST_F(VerifierTest, AFormerLeadersLatePassCannotUndoABreach) {
  ASSERT_EQ(Report(), "Release");
  kube::Request late_pass = api_.requests.back();
  ASSERT_EQ(Report(leak_), "CutOff");
  EXPECT_EQ(api_.Send(late_pass).value().status, 409);
  EXPECT_EQ(Stored().breach, OnBreach::kStop);

  // The control: the same write without its precondition.
  Json patch = Json::parse(late_pass.body);
  patch["metadata"].erase("resourceVersion");
  late_pass.body = Dump(patch);
  EXPECT_EQ(api_.Send(late_pass).value().status, 200);
  EXPECT_EQ(Stored().conclusion.contained, Truth::kTrue);
}

TEST_F(VerifierTest, ALeakIsNotDismissedByACacheThatLags) {
  PodVerdict released{.released_at = "then"};
  api_.Change({{"metadata", {{"annotations", SealVerdict(released, "pod-uid", key_)}}}});
  EXPECT_EQ(Report(leak_), "CutOff");
  api_.pod = nullptr;
  cluster_.pods.store().Deleted(Yaml("metadata: {namespace: ns, name: pod, resourceVersion: '99'}"));
  EXPECT_EQ(Report(leak_), "Hold");
  EXPECT_TRUE(cluster_.rows.Of({"ns", "pod"}).empty());
}

TEST_F(VerifierTest, DeletingAPolicyDoesNotTurnAReportIntoAStop) {
  Json policy = Yaml("{metadata: {namespace: ns, name: default}, spec: {verification: {onBreach: Report}}}");
  Put(cluster_.policies, policy);
  Release();
  Report(leak_);
  policy["metadata"]["resourceVersion"] = Cat(++versions_);
  cluster_.policies.store().Deleted(policy);
  Report(leak_);
  EXPECT_EQ(Stored().breach, OnBreach::kReport);
}

TEST_F(VerifierTest, TheNetworkPolicyOfAnEarlierVersionDoesNotWidenAPodAndATamperedOneDoes) {
  Release();
  Json own = RenderSandboxNetworkPolicy(policy_);
  own["spec"]["egress"][0]["ports"].erase(0);
  Put(cluster_.network_policies, own);
  now_ += 1s;
  Reconcile();
  EXPECT_EQ(Stored().conclusion.cause.reason, reason::kEvidenceVoid);
  EXPECT_EQ(Report(), "Release");
  own["spec"]["egress"][0].erase("to");
  Put(cluster_.network_policies, own);
  EXPECT_EQ(Reconcile(), "CutOff");
  EXPECT_EQ(Stored().conclusion.cause.reason, reason::kNetworkPolicyWidened);
}

TEST_F(VerifierTest, OnlyANetworkPolicyThatAddsEgressToThisPodFailsIt) {
  const auto add = [this](const std::string& spec) {
    Put(cluster_.network_policies, Yaml(Cat("{metadata: {namespace: ns, name: n", versions_, "}, spec: ", spec, "}")));
  };
  add("{podSelector: {}, policyTypes: [Ingress, Egress], ingress: [{}]}");
  add("{podSelector: {}, policyTypes: [Ingress], egress: [{}]}");
  add("{podSelector: {matchLabels: {app: a}}, policyTypes: [Egress], egress: [{}]}");
  Put(cluster_.network_policies, RenderSandboxNetworkPolicy({"ns", "another"}));
  Release();
  Report();
  add("{podSelector: {}, policyTypes: [Egress], egress: [{}]}");
  EXPECT_EQ(Reconcile(), "CutOff");
}

TEST(NodeControls, NoCallerWaitsForANodeAndItsPodsShareEachTry) {
  unsetenv("KUBERNETES_SERVICE_HOST");
  std::vector<std::function<void(bool)>> dials;
  std::vector<std::string> changed;
  NodeControls controls([&dials](const Endpoint&, const std::function<void(bool)>& done) { dials.push_back(done); },
                        [&changed](const std::string& node) { changed.push_back(node); });
  for (int pod = 0; pod < 400; ++pod) EXPECT_FALSE(controls.Get(Cat("node-", pod % 200), Cat("10.0.0.", pod % 200)));
  ASSERT_EQ(dials.size(), 200);
  dials[7](true);
  dials[8](false);
  EXPECT_EQ(changed, (std::vector<std::string>{"node-7", "node-8"}));
  EXPECT_EQ(controls.Get("node-7", "10.0.0.7"), (Connections{{"10.0.0.7:10250", true}}));
  EXPECT_EQ(controls.Get("node-8", "10.0.0.8"), (Connections{{"10.0.0.8:10250", false}}));
}

}  // namespace
}  // namespace proofbox
