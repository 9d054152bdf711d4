// Edits of a Sandbox that race with each other, or with an admin's.

#include "tests/gateway/served_fixture.h"

namespace proofbox::gateway {
namespace {

class EditsTest : public ServedTest {
 protected:
  std::string Path(const char* method, const char* action) const { return Cat(method, " /sandboxes/", id_, action); }
  int SetNetwork(const std::string& body) { return Ask(key_, Path("PUT", "/network"), body).status; }
  Json Egress() { return At(cluster_.Find(id_), "spec.egress"); }
  std::int64_t SecondsLeft() {
    return (ParseTime(TextAt(Ask(key_, Path("GET", "")).json(), "endAt")).value() - WallTime()) / 1s;
  }
  void PatchAsAdmin(const std::string& yaml) {
    cluster_.Change([&](auto& api) { api.Patch("sandboxes", id_, Yaml(yaml)); });
  }

  const std::string key_ = PutKey("main", 5, "", "{maxTTL: 2h}");
  const std::string id_ = TextAt(Create(key_), "sandboxID");
};

TEST_F(EditsTest, OfConnectsThatRaceTheLongestTimeoutHolds) {
  std::vector timeouts = {100, 300, 3600};
  do {
    ASSERT_EQ(Ask(key_, Path("POST", "/pause")).status, 204);
    std::vector<std::shared_ptr<Peer>> connects;
    connects.reserve(timeouts.size());
    for (const int seconds : timeouts)
      connects.push_back(Begin(connects.size() == 1 ? second_ : first_, Path("POST", "/connect"), With(key_),
                               Dump({{"timeout", seconds}})));
    for (const auto& each : connects) EXPECT_LT(Await(each).status, 300);
    EXPECT_NEAR(SecondsLeft(), 3500, 101);
    EXPECT_TRUE(At(cluster_.Find(id_), "spec.freezeTime").is_null());
  } while (std::ranges::next_permutation(timeouts).found);
}

TEST_F(EditsTest, AResumeMayHaveAShortTimeout) {
  Ask(key_, Path("POST", "/pause"));
  EXPECT_EQ(Ask(key_, Path("POST", "/connect"), R"({"timeout": 30})").status, 201);
  EXPECT_LE(SecondsLeft(), 31);
}

TEST_F(EditsTest, ATimeoutThatLosesARaceWithAPauseDoesNotDoomThePausedSandbox) {
  const std::string far_off = FormatTime(WallTime() + 1h);
  cluster_.before_next_patch = [&](auto&) {
    PatchAsAdmin(Cat("spec: {operatingMode: Frozen, shutdownTime: '", far_off, "'}"));
  };
  EXPECT_EQ(Ask(key_, Path("POST", "/timeout"), R"({"timeout": 5})").status, 409);
  EXPECT_EQ(TextAt(cluster_.Find(id_), "spec.shutdownTime"), far_off);
}

TEST_F(EditsTest, ASuspendedSandboxsRulesAreThoseOfItsPolicy) {
  ASSERT_EQ(Ask(key_, Path("POST", "/pause"), R"({"memory": false})").status, 204);
  EXPECT_EQ(SetNetwork(R"({"denyOut": ["a.test"]})"), 204);
  EXPECT_EQ(Egress(), Yaml("[{hosts: [b.test]}]"));
}

TEST_F(EditsTest, AnAdminsLimitHoldsThroughEveryUpdateUntilTheAdminLiftsIt) {
  const std::string limit = "[{hosts: [a.test], http: [{methods: [GET], paths: ['/acme/**']}]}]";
  cluster_.before_next_patch = [&](auto&) { PatchAsAdmin(Cat("spec: {egress: ", limit, "}")); };
  EXPECT_EQ(SetNetwork(R"({"allowOut": ["a.test"]})"), 204);
  EXPECT_EQ(Egress(), Yaml(limit));
  EXPECT_EQ(SetNetwork(R"({"allowOut": ["b.test"]})"), 403);
  EXPECT_EQ(SetNetwork(R"({"allow_internet_access": false})"), 204);
  EXPECT_EQ(Egress(), Json::array());
  EXPECT_EQ(SetNetwork("{}"), 204);
  EXPECT_EQ(Egress(), Yaml(limit));

  PatchAsAdmin("spec: {egress: null}");
  EXPECT_EQ(SetNetwork(R"({"allowOut": ["b.test"]})"), 204);
  EXPECT_EQ(SetNetwork(R"({"allowOut": ["a.test"]})"), 204);
  EXPECT_EQ(Egress(), Yaml("[{hosts: [a.test]}]"));
}

TEST_F(EditsTest, RulesThatTheLastReleasesGatewayWroteAreNoLimit) {
  PatchAsAdmin(R"({spec: {egress: [{hosts: [b.test]}]},
                   metadata: {annotations: {proofbox.dev/gateway-notes: '{"allowOut": ["b.test"]}'}}})");
  EXPECT_EQ(SetNetwork("{}"), 204);
  EXPECT_TRUE(Egress().is_null());
}

TEST_F(EditsTest, EachLossOfFilesIsToldOnce) {
  for (const char* pod : {"first", "second"}) {
    PatchAsAdmin(Cat("status: {lastLoss: {podUID: ", pod, ", message: Its node went.}}"));
    EXPECT_TRUE(Contains(Ask(key_, Path("POST", "/connect")).text, "has lost files. Its node went."));
    EXPECT_EQ(Ask(key_, Path("POST", "/connect")).status, 200);
  }
}

TEST_F(EditsTest, ASandboxThatKeepsOnlyItsVolumesIsNotCopied) {
  PatchAsAdmin("status: {keptFiles: VolumesOnly}");
  for (const char* action : {"/fork", "/snapshots"})
    EXPECT_TRUE(Contains(Ask(key_, Path("POST", action), "{}").text, "keeps only the files in its volumes"));
}

TEST_F(EditsTest, APausedSandboxIsDeletedOnlyAfterARetentionThatWasSet) {
  const auto hours_kept = [this] {
    const auto end = ParseTime(TextAt(cluster_.Find(id_), "spec.shutdownTime"));
    return end ? (*end + 1min - WallTime()) / 1h : -1;
  };
  ASSERT_EQ(Ask(key_, Path("POST", "/pause")).status, 204);
  EXPECT_EQ(hours_kept(), -1);
  EXPECT_EQ(TextAt(cluster_.Find(id_), "spec.shutdownPolicy"), "Retain");  // or a boundary's maxTTL would delete it
  EXPECT_EQ(Ask(key_, Path("PUT", "/paused-retention"), R"({"pausedRetentionSeconds": 36000})").status, 204);
  EXPECT_EQ(TextAt(cluster_.Find(id_), "spec.shutdownPolicy"), "Delete");
  EXPECT_EQ(hours_kept(), 10);
  EXPECT_EQ(Ask(key_, Path("POST", "/connect")).status, 201);
  ASSERT_EQ(Ask(key_, Path("POST", "/pause")).status, 204);
  EXPECT_EQ(hours_kept(), 10);
  EXPECT_EQ(Ask(key_, Path("PUT", "/paused-retention"), R"({"pausedRetentionSeconds": null})").status, 204);
  EXPECT_EQ(hours_kept(), -1);
}

TEST_F(EditsTest, AKeysRetentionIsTheDefaultAndTheLimit) {
  const std::string key = PutKey("brief", 5, "", "{pausedRetention: 2h}");
  const std::string path = "/sandboxes/" + TextAt(Create(key), "sandboxID");
  EXPECT_EQ(Ask(key, Cat("PUT ", path, "/paused-retention"), R"({"pausedRetentionSeconds": 36000})").status, 400);
  ASSERT_EQ(Ask(key, Cat("POST ", path, "/pause")).status, 204);
  EXPECT_NEAR((ParseTime(TextAt(Ask(key, "GET " + path).json(), "expiresAt")).value() - WallTime()) / 1min, 120, 1);
}

TEST_F(EditsTest, AResumeThatIsStillUnderWayIsWithinMaxTtlToo) {
  ASSERT_EQ(Ask(key_, Path("POST", "/pause")).status, 204);
  cluster_.follows = false;
  const auto resume = Begin(first_, Path("POST", "/connect"), With(key_), R"({"timeout": 2147483647})");
  RunUntil([this] { return TextAt(cluster_.Find(id_), "spec.operatingMode") == "Running"; });
  EXPECT_LE(ParseTime(TextAt(cluster_.Find(id_), "spec.freezeTime")).value(), WallTime() + 2h + 1s);
  cluster_.FollowSpec(id_);
  EXPECT_EQ(Await(resume).status, 201);
}

TEST_F(EditsTest, MaxTtlPausesAndBoundsEachRun) {
  PatchAsAdmin(Cat("status: {readyAt: '", FormatTime(WallTime() - 1h), "'}"));
  ASSERT_EQ(Ask(key_, Path("POST", "/connect"), R"({"timeout": 86400})").status, 200);
  EXPECT_NEAR(SecondsLeft(), 3600, 60);
  EXPECT_TRUE(At(cluster_.Find(id_), "spec.shutdownTime").is_null());
  ASSERT_EQ(Ask(key_, Path("POST", "/pause")).status, 204);
  ASSERT_EQ(Ask(key_, Path("POST", "/connect"), R"({"timeout": 86400})").status, 201);
  EXPECT_NEAR(SecondsLeft(), 7200, 60);
}

}  // namespace
}  // namespace proofbox::gateway
