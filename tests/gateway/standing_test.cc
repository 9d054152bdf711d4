// Every state of a Sandbox against every call.

#include "gateway/standing.h"

#include "tests/gateway/served_fixture.h"

namespace proofbox::gateway {
namespace {

using State = SandboxState;

struct Situation {
  const char* name;
  State state;
  const char* mode;
  const char *ready, *contained;  // each a status and a reason
  bool has_pod;
  Standing expected;
  const char* cause = "";  // that a refusal names
  const char* more_conditions = "[]";
};

constexpr const char *kIsVerified = "True Verified", *kHasNoPod = "Unknown NoPod";
constexpr const char* kWasEvicted = "[{type: Finished, status: 'True', reason: Evicted, message: It was evicted.}]";
using enum Standing;

constexpr auto kSituations = std::to_array<Situation>({
    {"Running", State::kRunning, "Running", "True Running", kIsVerified, true, kServing},
    {"ProbeFails", State::kRunning, "Running", "False Starting", kIsVerified, true, kServing},
    {"TestedAgain", State::kRunning, "Running", "False Verifying", "Unknown Verifying", true, kOnItsWay},
    {"OutOfMemory", State::kRunning, "Running", "False OutOfMemory", "Unknown Verifying", true, kOnItsWay},
    {"GetsItsRules", State::kRunning, "Running", "False Applying", kIsVerified, true, kOnItsWay},
    {"Leaks", State::kRunning, "Running", "False NodeReachable", "False NodeReachable", true, kWithheld,
     "not Contained"},
    {"AboutToPause", State::kRunning, "Frozen", "True Running", kIsVerified, true, kPaused, "paused"},
    {"AwaitsPod", State::kPending, "Running", "False NoPod", kHasNoPod, false, kOnItsWay},
    {"LacksPolicy", State::kPending, "Running", "False PolicyNotFound", kHasNoPod, false, kWithheld, "PolicyNotFound"},
    {"Freezing", State::kFreezing, "Frozen", "False Freezing", kIsVerified, true, kPaused, "paused"},
    {"Frozen", State::kFrozen, "Frozen", "False Frozen", kIsVerified, true, kPaused, "paused"},
    {"Thawing", State::kFrozen, "Running", "False Thawing", kIsVerified, true, kOnItsWay},
    {"Saving", State::kSaving, "Suspended", "False Suspending", kIsVerified, true, kPaused, "paused"},
    {"Suspending", State::kSuspending, "Suspended", "False Suspending", kHasNoPod, false, kPaused, "paused"},
    {"Suspended", State::kSuspended, "Suspended", "False Suspended", kHasNoPod, false, kPaused, "paused"},
    {"Resuming", State::kSuspended, "Running", "False Suspended", kHasNoPod, false, kOnItsWay},
    {"Replacing", State::kReplacing, "Running", "False Replacing", kHasNoPod, false, kOnItsWay},
    {"ReplacingWhileFrozen", State::kReplacing, "Frozen", "False Replacing", kHasNoPod, false, kPaused, "paused"},
    {"Drained", State::kFinished, "Running", "False Evicted", "True ContainedThroughout", false, kStopped, "evicted",
     kWasEvicted},
    {"LostWhileFrozen", State::kFinished, "Frozen", "False Evicted", kHasNoPod, false, kStopped, "evicted",
     kWasEvicted},
    {"Breached", State::kBreached, "Running", "False Breached", "False NodeReachable", false, kWithheld, "Breached"},
    {"Expired", State::kExpired, "Running", "False Expired", kHasNoPod, false, kDeleted, "was not found"},
});

TEST(Standing, NoStateIsLeftOutOfTheTable) {
  for (const std::string_view name : kNames<State>)
    EXPECT_GT(std::ranges::count(kSituations, FromName<State>(name), &Situation::state), 0) << name;
}

class StandingTest : public ServedTest, public testing::WithParamInterface<Situation> {
 protected:
  void Arrange() {
    const Situation& now = GetParam();
    cluster_.Change([&](auto& api) { api.Patch("sandboxes", id_, {{"spec", {{"operatingMode", now.mode}}}}); });
    cluster_.SetStatus(id_, now.state, now.ready, now.contained, now.has_pod, now.more_conditions);
  }

  // A command, a preview and a tool of MCP's.
  std::vector<std::shared_ptr<Peer>> BeginCalls(const std::string& script) {
    return {BeginCommand(sandbox_, script), BeginMcp(key_, ToolCallFor(sandbox_, script)),
            Begin(second_, "GET /", Into(sandbox_, 3000))};
  }

  void ExpectServed(const std::vector<std::shared_ptr<Peer>>& calls) {
    EXPECT_TRUE(Contains(Await(calls.at(0)).text, "exit status 0"));
    EXPECT_TRUE(Contains(Await(calls.at(1)).text, R"("isError":false)"));
    EXPECT_TRUE(Await(calls.at(2)).text.ends_with("hello"));
  }

  const Standing expected_ = GetParam().expected;
  const std::string key_ = PutKey("main", 1);
  const Json sandbox_ = Create(key_);
  const std::string id_ = TextAt(sandbox_, "sandboxID");
};

TEST_P(StandingTest, InfoListAndIsRunningAgree) {
  Arrange();
  const Answer info = Ask(key_, "GET /sandboxes/" + id_);
  const Json listed = Ask(key_, "GET /v2/sandboxes").json();
  EXPECT_EQ(Await(Begin(second_, "GET /health", Into(sandbox_))).status, expected_ == kServing ? 204 : 502);
  EXPECT_EQ(info.status, expected_ == kDeleted ? 404 : 200);
  ASSERT_EQ(listed.size(), expected_ == kDeleted ? 0 : 1);
  if (listed.empty()) return;
  const bool runs = expected_ == kServing || expected_ == kOnItsWay;
  for (const Json& described : {info.json(), listed[0]}) {
    EXPECT_EQ(described.at("state"), runs ? "running" : "paused");
    EXPECT_EQ(described.at("expiresAt").is_null(), runs);
    EXPECT_TRUE(described.at("pausedRetentionSeconds").is_null());
  }
}

TEST_P(StandingTest, NewCallsAreServedOrWaitOrNameTheCause) {
  Arrange();
  const auto calls = BeginCalls("true");
  if (expected_ == kOnItsWay) {
    RunUntil([this] { return second_.server.open_calls() == 3; });
    EXPECT_EQ(Ask(key_, "GET /v2/sandboxes").status, 200);
    EXPECT_TRUE(targets_.empty());
    cluster_.FollowSpec(id_);
  }
  if (expected_ == kServing || expected_ == kOnItsWay) return ExpectServed(calls);
  for (const auto& call : calls) EXPECT_TRUE(Contains(Await(call).text, GetParam().cause));
  EXPECT_TRUE(targets_.empty());
}

TEST_P(StandingTest, AConnectThatSucceedsGivesAUsableSandbox) {
  Arrange();
  const auto connecting = Begin(first_, Cat("POST /sandboxes/", id_, "/connect"), With(key_), R"({"timeout": 60})");
  if (expected_ == kOnItsWay) {
    RunUntil([this] { return first_.server.open_calls() == 1; });
    cluster_.FollowSpec(id_);
  }
  const std::map<Standing, int> statuses = {{kServing, 200}, {kOnItsWay, 200}, {kPaused, 201},
                                            {kStopped, 201}, {kWithheld, 409}, {kDeleted, 404}};
  const Answer connected = Await(connecting);
  ASSERT_EQ(connected.status, statuses.at(expected_)) << connected.text;
  connected.status < 300 ? ExpectServed(BeginCalls("true"))
                         : [&] { EXPECT_TRUE(Contains(connected.text, GetParam().cause)); }();
}

TEST_P(StandingTest, PauseAndTimeoutGoByTheSameAccount) {
  Arrange();
  const bool runs = expected_ == kServing || expected_ == kOnItsWay;
  EXPECT_EQ(Ask(key_, Cat("POST /sandboxes/", id_, "/timeout"), R"({"timeout": 60})").status, runs ? 204
                                                                                              : expected_ == kDeleted
                                                                                                  ? 404
                                                                                                  : 409);
  if (runs) cluster_.FollowSpec(id_);
  // One that leaks still has processes to stop.
  const bool can_pause = runs || (expected_ == kWithheld && GetParam().has_pod);
  EXPECT_EQ(Ask(key_, Cat("POST /sandboxes/", id_, "/pause")).status, can_pause               ? 204
                                                                      : expected_ == kDeleted ? 404
                                                                                              : 409);
}

TEST_P(StandingTest, OpenCallsEndWithTheCauseUnlessTheirPodLivesOn) {
  const auto command = BeginCommand(sandbox_, "sleep"), tool = BeginMcp(key_, ToolCallFor(sandbox_, "sleep"));
  RunUntil([&] { return sleepers_ == 2 && Contains(command->received, "pid"); });
  Arrange();
  const bool has_died = !GetParam().has_pod || Contains(GetParam().ready, "OutOfMemory");
  if ((expected_ == kServing || expected_ == kOnItsWay) && !has_died) {
    EXPECT_EQ(Ask(key_, "GET /v2/sandboxes").status, 200);
    EXPECT_EQ(second_.server.open_calls(), 2);
    return;
  }
  const std::string cause = expected_ == kOnItsWay ? std::string(Split(GetParam().ready, ' ').at(1)) : GetParam().cause;
  EXPECT_TRUE(Contains(Await(tool).text, cause));
  const Answer ended = Await(command);
  // The SDKs say that a sandbox was killed only if its stream is cut, and advise a longer timeout for `unavailable`.
  EXPECT_EQ(command->failed, expected_ == kDeleted);
  EXPECT_EQ(static_cast<bool>(Contains(ended.text, cause)), expected_ != kDeleted) << ended.text;
  EXPECT_FALSE(Contains(ended.text, "unavailable"));
}

INSTANTIATE_TEST_SUITE_P(States, StandingTest, testing::ValuesIn(kSituations),
                         [](const auto& each) { return std::string(each.param.name); });

}  // namespace
}  // namespace proofbox::gateway
