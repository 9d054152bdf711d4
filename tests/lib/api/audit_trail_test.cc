#include "lib/api/audit_trail.h"

#include <gtest/gtest.h>

#include "tests/support/text.h"

namespace proofbox {
namespace {

std::string Line(int second, const std::string& members) {
  return Cat(R"({"time":"2030-01-01T00:00:)", second, R"(.000000Z","policy":"p",)", members, "}\n");
}
std::string Event(int second, const std::string& name, const std::string& more = "") {
  return Line(second, Cat(R"("event":")", name, "\"", more));
}
std::string Replicas(int second, const std::string& pods) {
  return Event(second, "replicas", Cat(R"(,"pods":")", pods, "\""));
}
std::string Owner(int second, const std::string& pod, const std::string& uid = "uid") {
  return Event(
      second, "sandbox",
      Cat(R"(,"pod":")", pod, R"(","sandbox":"box","sandboxUID":")", uid, R"(","since":"2030-01-01T00:00:20Z")"));
}
std::string Traffic(int second, const std::string& pod, const std::string& decision = "allowed",
                    const std::string& id = "") {
  return Line(second, Cat(R"("decision":")", decision, R"(","pod":")", pod, R"(","id":")", id, "\""));
}

class AuditTrailTest : public testing::Test {
 protected:
  AuditTrail Assemble() const { return AssembleAudit("box", std::nullopt, logs_).value(); }
  std::string Gaps() const { return Join(Assemble().gaps, " "); }

  const std::string start_ = Event(10, "start") + Replicas(11, "a,b") + Owner(20, "first");
  std::vector<SupervisorLogs> logs_ = {{"a", 0, start_ + Traffic(21, "first")},
                                       {"b", 0, start_ + Traffic(22, "other")}};
};

TEST_F(AuditTrailTest, ItHasEveryPodOfTheLastSandboxOfThatNameAndEachConnectionOnce) {
  logs_[1].current = Cat(Owner(12, "namesake", "earlier"), Traffic(13, "namesake"), start_, Owner(30, "second"),
                         Traffic(31, "second", "opened", "1"), Traffic(32, "second", "opened", "2"),
                         Traffic(33, "second", "failed", "1"));
  std::vector<std::string> seen;
  for (const Json& line : Assemble().lines) seen.push_back(Cat(TextAt(line, "pod"), " ", TextAt(line, "decision")));
  EXPECT_EQ(seen, (std::vector<std::string>{"first allowed", "second opened", "second failed"}));
  EXPECT_EQ(Gaps(), "");
  EXPECT_FALSE(AssembleAudit("unknown", std::nullopt, logs_));
}

TEST_F(AuditTrailTest, ARestartIsAGapOnlyIfItWasACrashOrItsLogIsGone) {
  logs_[1] = {"b", 1, Event(31, "start"), start_ + Traffic(22, "first") + Event(30, "stop")};
  EXPECT_EQ(Assemble().lines.size(), 2);
  EXPECT_EQ(Gaps(), "");
  logs_[1].previous = start_;
  EXPECT_TRUE(Contains(Gaps(), "crash"));
  logs_[1] = {"b", 2, Event(41, "start"), Event(31, "start") + Event(40, "stop")};
  EXPECT_TRUE(Contains(Gaps(), "past a restart"));
  logs_[1] = {"b", 5, start_};
  EXPECT_EQ(Gaps(), "") << "they were before the Sandbox";
}

TEST_F(AuditTrailTest, ALogThatIsRotatedOrGoneIsAGap) {
  logs_[1].current = Traffic(25, "other");
  EXPECT_TRUE(Contains(Gaps(), "rotated"));
  logs_[1].current = start_ + Replicas(30, "a,b,c") + Replicas(40, "a,b");
  EXPECT_TRUE(Contains(Gaps(), R"("c" has gone)"));
  logs_ = {{"c", 0, Event(30, "start") + Replicas(31, "c") + Owner(31, "first")}};
  EXPECT_TRUE(Contains(Gaps(), "no supervisor's log goes back"));
}

}  // namespace
}  // namespace proofbox
