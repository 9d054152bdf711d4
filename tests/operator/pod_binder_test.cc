#include "operator/sandbox/pod_binder.h"

#include "operator/control/orphans.h"
#include "operator/model/names.h"
#include "tests/operator/context_fixture.h"
#include "tests/support/text.h"

namespace proofbox {
namespace {

class PodBinderTest : public ContextTest<> {
 protected:
  PodBinderTest() {
    cluster_.pools.store().Changed(Yaml("metadata: {namespace: ns, name: pool, uid: pool, resourceVersion: '1'}"));
  }

  static Sandbox Claim(const std::string& name) {
    return {.meta = {.key = {"ns", name}, .uid = name}, .pool_ref = "pool"};
  }

  Json PodJson(const std::string& name, const std::string& owner, const char* revision = "current") {
    Json pod = Yaml(Cat("{metadata: {namespace: ns, name: ", name, ", uid: ", name, ", resourceVersion: '", ++version_,
                        "'},", "status: {conditions: [{type: Ready, status: 'True'}],",
                        "initContainerStatuses: [{name: proofbox-guard, started: true}]}}"));
    pod["metadata"]["annotations"] = SealVerdict(ReadyPod(name).verdict.value(), name, key_);
    pod["metadata"]["annotations"][annotation::kRevision] = revision;
    pod["metadata"]["annotations"][annotation::kGuardProtocol] = Cat(guard_protocol::kCurrent);
    pod["metadata"]["ownerReferences"].push_back(
        kube::OwnerReference(owner == "pool" ? kSandboxPools : kSandboxes, Claim(owner).meta));
    return pod;
  }

  void Warm(const std::string& name, const char* revision = "current") {
    cluster_.pods.store().Changed(PodJson(name, "pool", revision));
  }
  bool Bind(const std::string& sandbox) { return binder_.Bind(Claim(sandbox), TestBlueprint()).has_value(); }
  std::string PodsOf(const std::string& sandbox) const {
    return NamesOf(cluster_.pods.Tagged(tag::OwnedBy(Claim(sandbox).meta)));
  }

  void ExpectColdStartRepeatedAfter(int status) {
    api_.Answer(status);
    ASSERT_FALSE(Bind("box"));
    Warm("a");
    api_.Answer(201, PodJson("cold", "box"));
    ASSERT_TRUE(Bind("box"));
    EXPECT_EQ(api_.requests[1].body, api_.requests[0].body);
  }

  int version_ = 10;
  PodBinder binder_{context_};
};

using OrphanFinderTest = PodBinderTest;

TEST_F(OrphanFinderTest, ThePodOfAnEarlierSandboxOfTheNameIsPointedOutOnTheSecondSweep) {
  Warm("warm");
  cluster_.pods.store().Changed(PodJson("old", "box"));
  cluster_.sandboxes.store().Changed(Yaml("metadata: {namespace: ns, name: box, uid: new, resourceVersion: '1'}"));
  OrphanFinder orphans(context_);
  orphans.Sweep();
  api_.Answer(200);
  orphans.Sweep();
  ASSERT_EQ(api_.requests.size(), 1);
  EXPECT_TRUE(api_.requests[0].path.starts_with("/api/v1/namespaces/ns/pods/old?"));
  EXPECT_EQ(api_.LastBody()["metadata"]["ownerReferences"][0]["uid"], "gone-old");
}

TEST_F(PodBinderTest, AClaimIsOnePatchOfTheOwnerUnderAPrecondition) {
  Warm("a");
  api_.Answer(200, PodJson("a", "box"));
  ASSERT_TRUE(Bind("box"));
  EXPECT_EQ(api_.requests.size(), 1);
  EXPECT_EQ(api_.LastBody(), Yaml(R"(metadata: {resourceVersion: '11', ownerReferences: [
      {apiVersion: proofbox.dev/v1alpha1, kind: Sandbox, name: box, uid: box, controller: true}],
      labels: {proofbox.dev/unclaimed: null},
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false', karpenter.sh/do-not-disrupt: 'true'}})"));
  EXPECT_EQ(PodsOf("box"), "a");
}

TEST_F(PodBinderTest, TheOldestWarmPodGoesFirst) {
  for (const auto& [name, age] : {std::pair("a", 5s), {"b", 9s}, {"c", 7s}}) {
    Json pod = PodJson(name, "pool");
    pod["metadata"]["creationTimestamp"] = FormatTime(kNow - age);
    cluster_.pods.store().Changed(pod);
  }
  api_.Answer(200, PodJson("b", "box"));
  ASSERT_TRUE(Bind("box"));
  EXPECT_TRUE(Contains(api_.requests[0].path, "/pods/b?"));
}

TEST_F(PodBinderTest, AnEmptyPoolGivesAStartingPodUnlessThatIsOverdueAndBothAreMisses) {
  context_.now = [] { return kNow; };
  cluster_.demand.Of({"ns", "pool"}, kNow);
  for (const auto& [name, age] : {std::pair("overdue", 60s), {"starting", 3s}}) {
    Json pod = PodJson(name, "pool");
    pod["metadata"]["creationTimestamp"] = FormatTime(kNow - age);
    pod.erase("status");
    cluster_.pods.store().Changed(pod);
  }
  api_.Answer(200, PodJson("starting", "box"));
  ASSERT_TRUE(Bind("box"));
  EXPECT_TRUE(Contains(api_.requests[0].path, "/pods/starting?"));
  EXPECT_EQ(api_.LastBody()["metadata"]["annotations"][annotation::kLaunch], "Cold");
  api_.Answer(201, PodJson("cold", "rival"));
  ASSERT_TRUE(Bind("rival"));
  EXPECT_EQ(api_.requests[1].method, "POST");
  EXPECT_EQ(cluster_.demand.Of({"ns", "pool"}, kNow).seconds.at(0).misses, 2);
}

TEST_F(PodBinderTest, APodOfAnOldTemplateIsNeverHandedOut) {
  Warm("a", "older");
  api_.Answer(201, PodJson("cold", "box"));
  ASSERT_TRUE(Bind("box"));
  EXPECT_EQ(api_.requests[0].method, "POST");
}

TEST_F(PodBinderTest, AfterALostReplyItLearnsTheOutcomeBeforeTryingAnotherPod) {
  Warm("a");
  api_.LoseReply();
  ASSERT_FALSE(Bind("box"));

  api_.Answer(201, PodJson("cold", "rival"));
  ASSERT_TRUE(Bind("rival"));
  EXPECT_EQ(api_.requests[1].method, "POST");

  Warm("b");
  api_.Answer(409);
  api_.Answer(200, PodJson("a", "box"));
  Bind("box");
  EXPECT_EQ(api_.requests[2].path, api_.requests[0].path);
  EXPECT_EQ(PodsOf("box"), "a");
}

TEST_F(PodBinderTest, ARefusalMayBeOfTheSecondSendingOfAClaimThatTookEffect) {
  Warm("a");
  api_.Answer(403);
  api_.Answer(200, PodJson("a", "box"));
  Bind("box");
  EXPECT_EQ(PodsOf("box"), "a");
}

TEST_F(PodBinderTest, ALostColdStartIsRepeatedEvenIfThePoolHasFilledMeanwhile) { ExpectColdStartRepeatedAfter(500); }

TEST_F(PodBinderTest, AThrottledWriteIsRepeatedSinceAnEarlierSendingMayStillLand) { ExpectColdStartRepeatedAfter(429); }

TEST_F(PodBinderTest, APodThatAnotherTookIsLeftAlone) {
  Warm("a");
  api_.Answer(409);
  api_.Answer(200, PodJson("a", "rival"));
  ASSERT_FALSE(Bind("box"));
  Warm("b");
  api_.Answer(200, PodJson("b", "box"));
  ASSERT_TRUE(Bind("box"));
  EXPECT_TRUE(Contains(api_.requests.back().path, "/pods/b?"));
}

}  // namespace
}  // namespace proofbox
