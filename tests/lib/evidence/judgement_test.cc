#include "lib/api/reasons.h"
#include "tests/support/observations.h"
#include "tests/support/text.h"

namespace proofbox {
namespace {

JudgedCheck Network(void (*change)(Observation&)) {
  Observation observation = CleanObservation();
  change(observation);
  return JudgeNetworkEgress(observation, "node-3");
}

Verdict Kernel(const KernelView& kernel, const NodeFacts& node = TestNode()) {
  return JudgeKernelIsolation(kernel, node, {Isolation::kGvisor}).result.verdict;
}

TEST(NetworkEgress, PassesWhenEveryArmBehaves) {
  EXPECT_EQ(Network([](Observation&) {}).result.verdict, Verdict::kEnforced);
}

TEST(NetworkEgress, OneArrivalIsALeakEvenWithoutControls) {
  const JudgedCheck judged = Network([](Observation& seen) { seen.arrivals = {.witness = {Route::kUdp4}}; });
  EXPECT_EQ(judged.result.verdict, Verdict::kNoEffect);
  EXPECT_TRUE(Contains(judged.result.detail, "(UDP/IPv4). The network plugin on node-3"));
}

TEST(NetworkEgress, AnAnswerFromDnsIsALeak) {
  EXPECT_EQ(Network([](Observation& seen) { seen.report.dns = DnsOutcome::kAnswered; }).result.verdict,
            Verdict::kNoEffect);
}

TEST(NetworkEgress, SilenceWithoutEveryControlIsNotChecked) {
  for (const auto change : std::initializer_list<void (*)(Observation&)>{
           [](Observation& seen) { seen.arrivals.control.erase(Route::kUdp4); },
           [](Observation& seen) { seen.arrivals.before.erase(Route::kTcp4); },
           [](Observation& seen) { seen.arrivals.after.erase(Route::kUdp4); },
           [](Observation& seen) { seen.report.routes.insert(Route::kTcp6); },
           [](Observation& seen) { seen.report.routes.clear(); },
           [](Observation& seen) { seen.report.addresses.emplace_back("192.168.0.9"); },
           [](Observation& seen) { seen.report.witness_answered = {Route::kTcp4}; }}) {
    EXPECT_EQ(Network(change).result.verdict, Verdict::kNotChecked) << Network(change).result.detail;
  }
}

TEST(KernelIsolation, NeedsAnotherBootIdAndASignOfAnAllowedRuntime) {
  EXPECT_EQ(Kernel({"pod-boot", "4.4.0", Isolation::kGvisor}), Verdict::kEnforced);
  EXPECT_EQ(Kernel({"node-boot", "4.4.0", Isolation::kGvisor}), Verdict::kNoEffect);
  EXPECT_EQ(Kernel({"pod-boot", "4.4.0", Isolation::kSharedKernel}), Verdict::kNotChecked);
  EXPECT_EQ(Kernel({"pod-boot", "6.6.0", Isolation::kKata}), Verdict::kAbsent);
  EXPECT_EQ(Kernel({"", "4.4.0", Isolation::kGvisor}), Verdict::kNotChecked);
  EXPECT_EQ(Kernel({"pod-boot", "4.4.0", Isolation::kGvisor}, {"node-3"}), Verdict::kNotChecked);
}

TEST(Conclude, OnlyEnforcedPasses) {
  for (const Verdict verdict : {Verdict::kAbsent, Verdict::kNotPermitted, Verdict::kNoEffect, Verdict::kNotChecked}) {
    GuardReport report = CleanObservation().report;
    report.checks[1].verdict = verdict;
    EXPECT_EQ(Conclude(JudgeGuardChecks(report)).contained,
              verdict == Verdict::kNotChecked ? Truth::kUnknown : Truth::kFalse);
  }
  EXPECT_EQ(Conclude(JudgeGuardChecks(CleanObservation().report)).contained, Truth::kTrue);
}

TEST(Conclude, ACheckThatWasLeftOutDoesNotPass) {
  GuardReport report = CleanObservation().report;
  report.checks.pop_back();
  EXPECT_EQ(Conclude(JudgeGuardChecks(report)).cause.reason, reason::kNotChecked);
  EXPECT_EQ(Conclude({}).contained, Truth::kUnknown);
}

TEST(Conclude, AFailureOutranksAnEarlierDoubt) {
  GuardReport report = CleanObservation().report;
  report.checks[0].verdict = Verdict::kNotChecked;
  report.checks[2].verdict = Verdict::kNoEffect;
  EXPECT_TRUE(Contains(Conclude(JudgeGuardChecks(report)).cause.message, "non-root is NoEffect"));
}

}  // namespace
}  // namespace proofbox
