#include "lib/base/selector.h"
#include "lib/kube/events.h"
#include "lib/kube/leader_election.h"
#include "lib/kube/resources.h"
#include "tests/support/scripted_transport.h"
#include "tests/support/text.h"

namespace proofbox::kube {
namespace {

class ClientTest : public testing::Test {
 protected:
  void AnswerLease(int version, const std::string& holder) {
    api_.Answer(200, Yaml(Cat("{metadata: {resourceVersion: '", version, "'}, spec: {holderIdentity: '", holder,
                              "', leaseDurationSeconds: 15, renewTime: '1999-01-01T00:00:00.000000Z'}}")));
  }

  bool LeadsAt(Instant now) { return election_.Step(now) > now; }

  ScriptedTransport api_;
  Client client_{api_, "test"};
  LeaderElection election_{client_, {"ns", "lease"}, "me"};
  const Instant start_ = SteadyTime();
  const ObjectMeta seen_{.key = {"ns", "a"}, .uid = "u", .version = 7};
};

TEST_F(ClientTest, ARequestWithNoReplyHasNoStatus) {
  api_.LoseReply();
  const ApiError error = client_.Get(kPods, {"ns", "a"}).error();
  EXPECT_FALSE(error.status);
  EXPECT_FALSE(error.refused());
  EXPECT_EQ(error.ToString(), "no reply from the API server: connection reset");
}

TEST_F(ClientTest, ManagedFieldsAreDroppedAndNothingElseIs) {
  Json object =
      Json::parse(R"({"metadata": {"managedFields": [{"k:[\"]\\": [[]]}], "name": "\"managedFields\":[1]"}})");
  api_.Answer(200, object);
  object["metadata"].erase("managedFields");
  EXPECT_EQ(client_.Get(kPods, {"ns", "a"}).value(), object);
}

TEST_F(ClientTest, DeletesAndStatusWritesHoldOnlyForWhatWasSeen) {
  const Json preconditions = Yaml("{uid: u, resourceVersion: '7'}");
  api_.Answer(200);
  ASSERT_TRUE(client_.Delete(kDeployments, seen_));
  EXPECT_EQ(api_.requests.back().path, "/apis/apps/v1/namespaces/ns/deployments/a");
  EXPECT_EQ(api_.LastBody()["preconditions"], preconditions);
  api_.Answer(200);
  ASSERT_TRUE(client_.PatchStatus(kPods, seen_, Json::object()));
  EXPECT_EQ(api_.LastBody()["metadata"], preconditions);
  api_.Answer(200);
  ASSERT_TRUE(client_.ReplaceStatus(kPods, seen_, Json::object()));
  EXPECT_EQ(api_.LastBody()["metadata"], Yaml("{namespace: ns, name: a, uid: u, resourceVersion: '7'}"));
}

TEST_F(ClientTest, TheLoserOfARaceToCreateGetsTheWinnersObject) {
  api_.Answer(404);
  api_.Answer(409);
  api_.Answer(200, {{"made", "by another"}});
  EXPECT_EQ(TextAt(client_.GetOrCreate(kSecrets, {"ns", "a"}, [] { return Json::object(); }).value(), "made"),
            "by another");
}

TEST_F(ClientTest, ALeaseIsTakenOnlyAfterStandingStillOnTheLocalClock) {
  AnswerLease(1, "other");
  EXPECT_FALSE(LeadsAt(start_));
  AnswerLease(2, "other");
  EXPECT_FALSE(LeadsAt(start_ + 10s));
  AnswerLease(2, "other");
  EXPECT_FALSE(LeadsAt(start_ + 24s));
  AnswerLease(2, "other");
  api_.Answer(200);
  EXPECT_TRUE(LeadsAt(start_ + 25s));
  EXPECT_EQ(TextAt(api_.LastBody(), "metadata.resourceVersion"), "2");
}

TEST_F(ClientTest, LosingTheRaceForALeaseIsNotLeading) {
  AnswerLease(1, "");
  api_.Answer(409);
  EXPECT_FALSE(LeadsAt(start_));
}

TEST_F(ClientTest, ALeaderThatCannotRenewStepsDownBeforeItsLeaseEnds) {
  AnswerLease(1, "");
  api_.Answer(200);
  ASSERT_TRUE(LeadsAt(start_));
  api_.LoseReply();
  EXPECT_TRUE(LeadsAt(start_ + 4s));
  api_.LoseReply();
  EXPECT_FALSE(LeadsAt(start_ + 10s));
}

TEST_F(ClientTest, OnlyItsHolderReleasesALease) {
  AnswerLease(1, "other");
  election_.Release();
  EXPECT_EQ(api_.requests.size(), 1);
  AnswerLease(2, "me");
  api_.Answer(200);
  election_.Release();
  EXPECT_EQ(api_.LastBody()["spec"], Yaml("{holderIdentity: null}"));
}

TEST_F(ClientTest, ARepeatedEventRaisesTheCountOfTheFirst) {
  EventRecorder events(client_, "test");
  for (const char* message : {"same", "other", "same"}) {
    events.Record({kPods, seen_, true, "Reason", message});
    api_.Answer(200);
  }
  events.Flush();
  EXPECT_EQ(api_.requests[1].method, "POST");
  EXPECT_TRUE(Contains(api_.requests[2].path, TextAt(Json::parse(api_.requests[0].body), "metadata.name")));
  EXPECT_EQ(api_.LastBody()["count"], 2);
}

TEST(Selector, FollowsKubernetes) {
  const auto matches = [](const std::string& expression) {
    return Selector(Yaml("matchExpressions: [{" + expression + "}]")).Matches({{"a", "1"}});
  };
  EXPECT_TRUE(Selector(Json::object()).Matches({}));
  EXPECT_FALSE(Selector(Yaml("matchLabels: {a: '1', b: '2'}")).Matches({{"a", "1"}}));
  EXPECT_TRUE(matches("key: a, operator: In, values: ['1', '2']"));
  EXPECT_FALSE(matches("key: a, operator: NotIn, values: ['1']"));
  EXPECT_TRUE(matches("key: b, operator: NotIn, values: ['1']"));
  EXPECT_TRUE(matches("key: a, operator: Exists"));
  EXPECT_FALSE(matches("key: a, operator: DoesNotExist"));
}

}  // namespace
}  // namespace proofbox::kube
