#include "operator/control/verifier.h"

#include <gtest/gtest.h>

#include <thread>

#include "lib/api/reasons.h"
#include "operator/model/names.h"
#include "operator/render/network_policies.h"
#include "operator/render/sandbox_pod.h"
#include "tests/operator/context_fixture.h"
#include "tests/support/observations.h"

namespace proofbox {
namespace {

// Holds one pod, and answers all else with a node.
class OnePodServer : public ScriptedTransport {
 public:
  Result<kube::Reply> Send(const kube::Request& request) override {
    requests.push_back(request);
    if (const auto act = std::exchange(during_next_request, nullptr)) act();
    if (request.path.find("/pods/") == std::string::npos)
      return kube::Reply{200, R"({"status": {"nodeInfo": {"bootID": "node", "kernelVersion": "6.1"}}})"};
    if (request.method == "PATCH") Change(Json::parse(request.body));
    return kube::Reply{200, Dump(pod)};
  }

  void Change(const Json& patch) {
    pod.merge_patch(patch);
    pod["metadata"]["resourceVersion"] = Cat(++version_);
  }

  Json pod;
  std::function<void()> during_next_request;

 private:
  int version_ = 0;
};

class VerifierTest : public ContextTest<OnePodServer> {
 protected:
  void SetUp() override {
    unsetenv("KUBERNETES_SERVICE_HOST");  // so that the control of node-access has nothing to dial
    Blueprint blueprint = TestBlueprint();
    blueprint.policy = policy_;
    api_.pod = RenderSandboxPod(blueprint, "pod", kSandboxes, {}, {}, key_);
    Change(Yaml("{metadata: {uid: pod-uid}, spec: {nodeName: node}, status: {podIPs: [{ip: 10.244.0.9}]}}"));
    for (Json each : {RenderDenyAll("ns"), RenderSandboxNetworkPolicy(policy_)}) {
      each["metadata"]["resourceVersion"] = "1";
      cluster_.network_policies.store().Changed(each);
    }
    ASSERT_EQ(Report(clean_), "queued, released");
    clean_.report.released = true;
    ASSERT_EQ(Report(clean_), "queued, released");
    missed_ = clean_;
    missed_.arrivals.control.clear();
    api_.requests.clear();
  }

  void Change(const Json& patch) {
    api_.Change(patch);
    cluster_.pods.store().Changed(api_.pod);
  }

  std::string Report(const Observation& observation) {
    std::string outcome;
    const auto queued = verifier_.Submit(policy_, {"test", "pod", observation}, [&](const wire::Decision& decision) {
      outcome = decision.release ? "released" : "held";
      if (decision.breach) outcome = "breach";
    });
    if (!queued) return outcome;
    EXPECT_TRUE(verifier_.Reconcile(*queued));
    return "queued, " + outcome;
  }

  void EditPolicy(const Json& spec) {
    ++edits_;
    const Json metadata = {{"namespace", policy_.ns},
                           {"name", policy_.name},
                           {"uid", "policy-uid"},
                           {"generation", edits_},
                           {"resourceVersion", Cat(edits_)}};
    cluster_.policies.store().Changed({{"metadata", metadata}, {"spec", spec}});
  }

  // Leaves a passing test of a changed pod in the queue.
  void LeaveWaiting() {
    Change(Yaml("metadata: {annotations: {note: harmless}}"));
    ASSERT_TRUE(verifier_.Submit(policy_, {"waiting", "pod", clean_}, [](const wire::Decision&) {}));
  }

  void AddEmptyNetworkPolicy() {
    Json added = RenderDenyAll("ns");
    added["metadata"]["name"] = "added";
    added["metadata"]["resourceVersion"] = "2";
    cluster_.network_policies.store().Changed(added);
  }

  std::string StoredReason() const {
    return ReadPod(api_.pod, key_).verdict.value_or(PodVerdict()).conclusion.cause.reason;
  }

  int edits_ = 0;
  const ObjectKey policy_{"ns", "default"};
  Verifier verifier_{context_, [](const ObjectKey&, const wire::Retest&) {}};
  Observation clean_ = CleanObservation(), missed_;
};

TEST_F(VerifierTest, ARepeatedPassAndALostProbeNeedNeitherTheQueueNorTheApiServer) {
  EXPECT_EQ(Report(missed_), "held");
  EXPECT_EQ(Report(clean_), "released");
  EXPECT_TRUE(api_.requests.empty());
}

TEST_F(VerifierTest, ALostProbeHidesNoLeak) {
  missed_.arrivals.witness = {Route::kUdp4};
  EXPECT_EQ(Report(missed_), "queued, breach");
}

TEST_F(VerifierTest, ALostProbeHidesNoOtherFailedCheck) {
  missed_.report.checks.front().verdict = Verdict::kNoEffect;
  EXPECT_EQ(Report(missed_), "queued, breach");
}

TEST_F(VerifierTest, AnObservationThatWaitsAnswersTheLatestTestOfItsOwnPolicy) {
  std::string answered;
  const auto reply = [&answered](const wire::Decision& decision) { answered += decision.test_id; };
  EXPECT_FALSE(verifier_.StillWaits(policy_, {"early", "pod"}, reply));
  clean_.report.checks.front().verdict = Verdict::kNoEffect;
  const ObjectKey queued = verifier_.Submit(policy_, {"first", "pod", clean_}, reply).value_or(ObjectKey());
  const std::string digest = wire::DigestOf(clean_);
  EXPECT_TRUE(verifier_.StillWaits(policy_, {"second", "pod", digest}, reply));
  EXPECT_FALSE(verifier_.StillWaits({"ns", "other"}, {"foreign", "pod", digest}, reply));
  EXPECT_FALSE(verifier_.StillWaits(policy_, {"different", "pod", wire::DigestOf(missed_)}, reply));
  EXPECT_TRUE(verifier_.Reconcile(queued));
  EXPECT_EQ(answered, "second");
}

TEST_F(VerifierTest, AChangedPodIsJudgedAfresh) {
  Change(Yaml("metadata: {annotations: {note: harmless}}"));
  EXPECT_EQ(Report(missed_), "queued, held");
  EXPECT_EQ(Report(missed_), "held");
  EXPECT_EQ(Report(clean_), "queued, released");
}

TEST_F(VerifierTest, AnEditOfEgressRulesLeavesVerdictsAlone) {
  EditPolicy(Json::object());
  EXPECT_EQ(Report(clean_), "queued, released");
  api_.requests.clear();
  EditPolicy(Yaml("{egress: [{hosts: ['*.example.org']}], deny: [{hosts: [admin.example.org]}]}"));
  EXPECT_EQ(Report(clean_), "released");
  EXPECT_TRUE(api_.requests.empty());
}

TEST_F(VerifierTest, AnEditOfWhatIsDemandedHasThePodJudgedAfresh) {
  EditPolicy(Json::object());
  EXPECT_EQ(Report(clean_), "queued, released");
  EditPolicy(Yaml("isolation: [Kata]"));
  EXPECT_EQ(Report(clean_), "queued, held");
}

TEST_F(VerifierTest, AnEditThatIsRefusedHasThePodJudgedAfresh) {
  EditPolicy(Json::object());
  EXPECT_EQ(Report(clean_), "queued, released");
  EditPolicy(Yaml("egress: [{hosts: ['not a host']}]"));
  EXPECT_EQ(Report(clean_), "queued, released");
}

TEST_F(VerifierTest, ALostProbeLeavesAWholeTestInTheQueueWhereItAges) {
  LeaveWaiting();
  std::this_thread::sleep_for(20ms);
  EXPECT_EQ(Report(missed_), "held");
  EXPECT_TRUE(verifier_.Reconcile({"ns", "pod"}));
  EXPECT_GE(verifier_.AgeOfEvidence({"ns", "pod"}), 20ms);
  EXPECT_EQ(Report(clean_), "released");
}

TEST_F(VerifierTest, ATestThatWaitedDoesNotAgeALaterOne) {
  EditPolicy(Json::object());
  EXPECT_EQ(Report(clean_), "queued, released");
  EditPolicy(Yaml("isolation: [Kata]"));
  ASSERT_TRUE(verifier_.Submit(policy_, {"waiting", "pod", clean_}, [](const wire::Decision&) {}));
  EXPECT_EQ(Report(missed_), "held");
  EditPolicy(Json::object());
  std::this_thread::sleep_for(20ms);
  const Instant before_later_test = SteadyTime();
  EXPECT_EQ(Report(clean_), "released");
  EXPECT_TRUE(verifier_.Reconcile({"ns", "pod"}));
  const Duration age = verifier_.AgeOfEvidence({"ns", "pod"});
  EXPECT_LE(age, Since(before_later_test));
}

TEST_F(VerifierTest, ATestThatWaitedSaysNothingOfLaterNetworkPolicies) {
  LeaveWaiting();
  AddEmptyNetworkPolicy();
  EXPECT_TRUE(verifier_.Reconcile({"ns", "pod"}));
  EXPECT_EQ(StoredReason(), reason::kEvidenceVoid);
  EXPECT_EQ(Report(clean_), "queued, released");
}

TEST_F(VerifierTest, ARepeatUnderLaterNetworkPoliciesCountsForThem) {
  LeaveWaiting();
  AddEmptyNetworkPolicy();
  bool released = false;
  ASSERT_TRUE(verifier_.StillWaits(policy_, {"repeat", "pod", wire::DigestOf(clean_)},
                                   [&released](const wire::Decision& decision) { released = decision.release; }));
  EXPECT_TRUE(verifier_.Reconcile({"ns", "pod"}));
  EXPECT_TRUE(released);
}

TEST_F(VerifierTest, APolicyThatFlapsLeavesNoPassUnderTermsThatWereNotJudged) {
  EditPolicy(Yaml("isolation: [Kata]"));
  api_.during_next_request = [this] { EditPolicy(Json::object()); };
  Report(clean_);
  EditPolicy(Yaml("isolation: [Kata]"));
  EXPECT_TRUE(Report(clean_).ends_with("held"));
}

TEST_F(VerifierTest, AWholeTestInTheQueueHidesNoLeak) {
  LeaveWaiting();
  missed_.arrivals.witness = {Route::kUdp4};
  EXPECT_EQ(Report(missed_), "queued, breach");
}

TEST_F(VerifierTest, AWholeTestInTheQueueHidesNoOtherFailedCheck) {
  LeaveWaiting();
  missed_.report.checks.front().verdict = Verdict::kNoEffect;
  EXPECT_EQ(Report(missed_), "queued, breach");
}

}  // namespace
}  // namespace proofbox
