#include "guard/verification.h"

#include <gtest/gtest.h>

#include "tests/support/observations.h"
#include "tests/support/scratch_folder.h"

namespace proofbox::guard {
namespace {

class VerificationTest : public testing::Test, public Verification::Actions {
 protected:
  void Connect(Duration /*timeout*/) override {}
  void Disconnect() override {}
  void Send(const wire::Message& message) override { sent_.push_back(message); }
  void StartProbes(const wire::ProbePlan& plan) override { probing_ = plan; }
  Result<> Follow(const wire::Instructions& /*instructions*/, GuardReport& /*report*/) override { return followed_; }
  std::vector<CheckResult> RunChecks(const CheckNames& /*required*/) override { return {}; }
  void Release() override { open_ = true; }
  void CutOff(const std::string& /*why*/) override { open_ = false; }
  void Save(const SavedState& state) override { ASSERT_TRUE(WriteSavedState(file_, state)); }
  void ExitWith(const wire::LeakNotice& notice) override { notices_.push_back(notice); }

  void Start(const GuardReport& report = CleanObservation().report) {
    open_ = false;
    guard_.emplace(*this, report, ReadSavedState(file_).value(), now_);
    Wake();
    guard_->OnMessage(wire::Instructions{.required = {check::kNodeAccess}}, now_);
  }

  void Wake() {
    now_ = std::max(now_, guard_->NextWake());
    guard_->OnTime(now_);
  }

  // Of a test that the guard has asked for.
  void Finish(const NetworkFindings& findings) {
    guard_->OnMessage(wire::ProbePlan{.addresses = {"10.244.0.5"}, .dns_server = "10.96.0.10"}, now_);
    probing_.reset();
    guard_->OnFindings(findings, now_);
  }

  void StartAndRelease() {
    Start();
    Finish(clean_);
    guard_->OnMessage(wire::Decision{.release = true}, now_);
    ASSERT_TRUE(open_);
  }

  Leaks LeaksOfNextTest() {
    Wake();
    return std::get<wire::BeginTest>(sent_.back()).leaks;
  }

  const ScratchFolder folder_;
  const std::string file_ = folder_.path / "state";
  const NetworkFindings clean_{.addresses = {"10.244.0.9"}, .node_access = {{"node", false}}};
  const NetworkFindings leaking_{.addresses = {"10.244.0.9"}, .dns_answers = {"TCP 10.96.0.10"}};
  std::optional<Verification> guard_;
  Instant now_;
  std::vector<wire::Message> sent_;
  std::optional<wire::ProbePlan> probing_;
  std::vector<wire::LeakNotice> notices_;
  Result<> followed_;
  bool open_ = false;
};

TEST_F(VerificationTest, ALeakIsKeptThroughCleanTestsAndARestartUntilItIsStored) {
  StartAndRelease();
  Wake();
  Finish(leaking_);
  EXPECT_FALSE(open_);
  const Leaks kept = LeaksOfNextTest();
  ASSERT_EQ(kept.size(), 1);
  Finish(clean_);
  guard_->OnMessage(wire::Decision{.release = true}, now_);
  EXPECT_FALSE(open_);

  Start();
  EXPECT_EQ(std::get<wire::BeginTest>(sent_.back()).leaks, kept);
  guard_->OnFindings(clean_, now_);
  guard_->OnMessage(wire::Decision{.release = true, .stored_leaks = {kept.begin()->first}}, now_);
  EXPECT_TRUE(open_);
}

TEST_F(VerificationTest, ALeakBeforeTheWorkloadStartsOnlyHoldsIt) {
  Start();
  Finish(leaking_);
  guard_->OnMessage(wire::Decision{.release = true}, now_);  // for an earlier test
  EXPECT_FALSE(open_);
  EXPECT_TRUE(LeaksOfNextTest().empty());
}

TEST_F(VerificationTest, WithNoSupervisorItGoesOnTestingAndShowsALeakOnce) {
  StartAndRelease();
  const Instant last_test = now_;
  const auto probe_alone = [this](const NetworkFindings& findings) {
    while (!probing_) Wake();
    EXPECT_EQ(std::exchange(probing_, {}), (wire::ProbePlan{.dns_server = "10.96.0.10"}));
    guard_->OnFindings(findings, now_);
  };
  probe_alone(clean_);
  EXPECT_LT(now_, last_test + 2 * 10s);
  EXPECT_TRUE(notices_.empty());
  probe_alone(leaking_);
  probe_alone(leaking_);
  ASSERT_EQ(notices_.size(), 1);
  EXPECT_EQ(notices_[0].paths.dns, leaking_.dns_answers);
}

TEST_F(VerificationTest, ARestartedGuardKnowsThatTheWorkloadRunsUnlessTheKernelIsNew) {
  StartAndRelease();
  Start();
  EXPECT_TRUE(std::get<wire::BeginTest>(sent_.back()).workload_started);
  GuardReport rebooted = CleanObservation().report;
  rebooted.kernel.boot_id = "another";
  Start(rebooted);
  EXPECT_FALSE(std::get<wire::BeginTest>(sent_.back()).workload_started);
}

TEST_F(VerificationTest, ANodeThatOpensIsALeakAndOneThatWasAlwaysOpenIsNot) {
  const NetworkFindings open_node{.addresses = {"10.244.0.9"}, .node_access = {{"node", true}}};
  Start();
  guard_->OnMessage(wire::Instructions{}, now_);
  Finish(open_node);
  guard_->OnMessage(wire::Decision{.release = true}, now_);
  guard_->OnMessage(wire::Instructions{.required = {check::kNodeAccess}}, now_);
  Finish(open_node);
  EXPECT_TRUE(LeaksOfNextTest().empty());
  Finish(clean_);
  Wake();
  Finish(open_node);
  EXPECT_EQ(LeaksOfNextTest().size(), 1);
}

TEST_F(VerificationTest, ANodeThatWasClosedOnlyWhileWaivedIsNoLeakWhenItIsRequired) {
  Start();
  guard_->OnMessage(wire::Instructions{}, now_);
  Finish(clean_);
  guard_->OnMessage(wire::Decision{.release = true}, now_);
  guard_->OnMessage(wire::Instructions{.required = {check::kNodeAccess}}, now_);
  Finish({.addresses = {"10.244.0.9"}, .node_access = {{"node", true}}});
  EXPECT_TRUE(LeaksOfNextTest().empty());
}

TEST_F(VerificationTest, AFullDiskKeepsTestsFromPassingAndNotFromRunning) {
  followed_ = Fail("no space left");
  Start();
  Finish(clean_);
  EXPECT_EQ(std::get<wire::Report>(sent_.back()).report.local_error, "no space left");
}

}  // namespace
}  // namespace proofbox::guard
