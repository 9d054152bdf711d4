#include "supervisor/network_test_server.h"

#include <gtest/gtest.h>

#include "tests/support/observations.h"

namespace proofbox::supervisor {
namespace {

using Port = NetworkTestServer::Port;
using wire::DesiredState;

template <class T>
std::vector<T> Take(std::vector<wire::Message>& messages) {
  std::vector<T> found;
  for (const wire::Message& each : std::exchange(messages, {})) {
    if (const T* wanted = std::get_if<T>(&each)) found.push_back(*wanted);
  }
  return found;
}

class NetworkTestServerTest : public testing::Test, public NetworkTestServer::Actions {
 protected:
  bool SendToOperator(const wire::Message& message) override {
    if (const auto* request = std::get_if<wire::ControlRequest>(&message)) control_ = request->nonce;
    if (has_operator_) to_operator_.push_back(message);
    return has_operator_;
  }
  bool OperatorIsBehind() const override { return behind_; }
  void SendToGuard(GuardId /*guard*/, const wire::Message& message) override { to_guard_.push_back(message); }
  void SetCutOff(const std::string& /*pod*/, bool cut_off) override { cut_off_ = cut_off; }
  std::string NewNonce() override { return Cat("nonce", ++nonces_); }
  std::uint64_t WitnessOverruns() override { return overruns_; }
  void CloseGuard(GuardId /*guard*/) override {}

  void SetUp() override {
    report_.released = true;
    server_.OnGuardConnected(1, "pod", "", now_);
  }

  void Begin() {
    now_ += 1s;
    server_.OnGuardMessage(1, wire::BeginTest{"pod-uid", report_.released, {}, guard_is_cut_off_}, now_);
    plan_ = Take<wire::ProbePlan>(to_guard_).at(0);
    for (const Route route : report_.routes) {
      server_.OnProbe(Port::kAllowed, plan_.before, route, now_);
      server_.OnProbe(Port::kAllowed, plan_.after, route, now_);
      server_.OnProbe(Port::kWitness, control_, route, now_);
    }
  }

  void Leak() { EXPECT_TRUE(server_.OnProbe(Port::kWitness, plan_.witness, Route::kUdp4, now_)); }
  void Report() { server_.OnGuardMessage(1, wire::Report{report_}, now_); }

  std::vector<wire::PodRow> Rows() {
    server_.OnTick(now_);
    return Take<wire::PodRow>(to_operator_);
  }
  std::vector<wire::PodRow> RowsOfATest() { return Begin(), Report(), Rows(); }

  bool Releases(const wire::PodRow& row) {
    server_.OnOperatorMessage(wire::RowAnswer{row.id, row.revision, DesiredState::kRelease}, now_);
    return std::ranges::any_of(Take<wire::Decision>(to_guard_), &wire::Decision::release);
  }

  NetworkTestServer server_{*this, {}};
  GuardReport report_ = CleanObservation().report;
  wire::ProbePlan plan_;
  Instant now_;
  std::vector<wire::Message> to_operator_, to_guard_;
  std::string control_;
  std::uint64_t nonces_ = 0, overruns_ = 0;
  bool has_operator_ = true, behind_ = false, cut_off_ = false, guard_is_cut_off_ = false;
};

TEST_F(NetworkTestServerTest, ARowIsSentWhenItChangesAndToEachNewOperator) {
  const wire::PodRow first = RowsOfATest().at(0);
  EXPECT_EQ(*first.result, (Observation{report_, CleanObservation().arrivals}));
  Begin();
  Report();
  now_ += 100ms;
  server_.OnTick(now_);
  const auto beat = Take<wire::Heartbeat>(to_operator_).at(0).rows.at(0);
  EXPECT_EQ(std::pair(beat.revision, beat.age_ms), std::pair(first.revision, std::int64_t(100)));
  EXPECT_TRUE(RowsOfATest().empty());

  server_.OnOperatorConnected();
  behind_ = true;
  EXPECT_TRUE(Rows().empty());
  behind_ = false;
  EXPECT_EQ(Rows().at(0).revision, first.revision);
}

TEST_F(NetworkTestServerTest, AResultThatIsAsBeforeIsSentWhileItsGuardIsCutOff) {
  RowsOfATest();
  EXPECT_TRUE(RowsOfATest().empty());
  guard_is_cut_off_ = true;
  EXPECT_EQ(RowsOfATest().size(), 1);
}

TEST_F(NetworkTestServerTest, APodIsTestedAgainOnceThereIsAnOutsideAddressToTry) {
  server_.SetOutsideTargets({.unreached = {"a.test:443"}});
  RowsOfATest();
  server_.SetOutsideTargets({.unreached = {"a.test:443"}});
  EXPECT_TRUE(Take<wire::Retest>(to_guard_).empty());
  server_.SetOutsideTargets({.reached = {{"a.test:443", "192.0.2.1", 443}}});
  EXPECT_EQ(Take<wire::Retest>(to_guard_).size(), 1);
}

TEST_F(NetworkTestServerTest, ALeakOutlivesCleanTestsAndItsGuardUntilItIsStored) {
  has_operator_ = false;
  Begin();
  Leak();
  EXPECT_TRUE(cut_off_);
  const Leaks told = Take<wire::CutOff>(to_guard_).at(0).leaks;
  RowsOfATest();
  server_.OnGuardGone(1);

  has_operator_ = behind_ = true;
  server_.OnOperatorConnected();
  const wire::PodRow row = Rows().at(0);
  EXPECT_EQ(row.leaks, told);
  EXPECT_FALSE(Releases(row));
  EXPECT_TRUE(cut_off_);
  server_.OnOperatorMessage(wire::RowAnswer{.id = row.id, .stored_leaks = {told.begin()->first}}, now_);
  EXPECT_EQ(Take<wire::RowClosed>(to_operator_).size(), 1);
  EXPECT_FALSE(cut_off_);
}

TEST_F(NetworkTestServerTest, ALeakThatArrivesAfterItsReportCounts) {
  RowsOfATest();
  Leak();
  const wire::PodRow row = Rows().at(0);
  EXPECT_FALSE(row.leaks.empty());
  EXPECT_FALSE(row.result);
}

TEST_F(NetworkTestServerTest, AReleaseHoldsOnlyForTheResultThatWasJudged) {
  report_.released = false;
  const wire::PodRow passed = RowsOfATest().at(0);
  Begin();
  Leak();
  EXPECT_FALSE(Releases(passed));
  EXPECT_FALSE(cut_off_);
  EXPECT_TRUE(Releases(RowsOfATest().back()));
}

TEST_F(NetworkTestServerTest, OnlyAnEarlyFailureOfANewPodIsPassedOver) {
  report_.released = false;
  report_.dns_answers = {"UDP 10.96.0.10"};
  EXPECT_TRUE(RowsOfATest().empty());
  report_.held_ms = 10'000;
  EXPECT_TRUE(RowsOfATest().at(0).leaks.empty());
}

TEST_F(NetworkTestServerTest, NoTestCountsBeforeTheOutsideHasBeenTried) {
  server_.SetOutsideTargets({.pending = true});
  EXPECT_TRUE(RowsOfATest().empty());
  server_.SetOutsideTargets({.reached = {{"a.test:443"}}});
  EXPECT_EQ(Take<wire::Retest>(to_guard_).size(), 1);
  EXPECT_EQ(RowsOfATest().at(0).result->outside.reached, std::set<std::string>{"a.test:443"});
}

TEST_F(NetworkTestServerTest, AFloodOfTheWitnessVoidsTheControlAndHidesNoLeakThatWasSeen) {
  Begin();
  ++overruns_;
  Report();
  EXPECT_FALSE(IsConclusive(*Rows().at(0).result));
  EXPECT_TRUE(IsConclusive(*RowsOfATest().at(0).result));
  Begin();
  Leak();
  ++overruns_;
  Report();
  EXPECT_FALSE(Rows().at(0).leaks.empty());
}

TEST_F(NetworkTestServerTest, ANonceCountsOnlyOnItsOwnPort) {
  Begin();
  EXPECT_FALSE(server_.OnProbe(Port::kAllowed, plan_.witness, Route::kUdp4, now_));
  EXPECT_FALSE(server_.OnProbe(Port::kAllowed, control_, Route::kUdp4, now_));
  EXPECT_FALSE(server_.OnProbe(Port::kWitness, plan_.before, Route::kUdp4, now_));
  EXPECT_FALSE(server_.OnProbe(Port::kWitness, "", Route::kUdp4, now_));
}

TEST_F(NetworkTestServerTest, EveryReplicaCutsOffABreachedPod) {
  server_.OnOperatorMessage(wire::BreachedPods{{"tested elsewhere"}}, now_);
  EXPECT_TRUE(cut_off_);
  server_.OnOperatorMessage(wire::BreachedPods{}, now_);
  EXPECT_FALSE(cut_off_);
}

}  // namespace
}  // namespace proofbox::supervisor
