#include "lib/api/reasons.h"
#include "tests/support/observations.h"
#include "tests/support/text.h"

namespace proofbox {
namespace {

EvaluatedCheck Network(void (*change)(Observation&)) {
  Observation observation = CleanObservation();
  change(observation);
  return EvaluateNetworkEgress(observation, OpenPathsOf(observation), "node-3");
}

Verdict Kernel(const KernelView& kernel, const NodeFacts& node = TestNode()) {
  return EvaluateKernelIsolation(kernel, node, {Isolation::kGvisor}).result.verdict;
}

Conclusion ConcludeFrom(const GuardReport& report, const Requirements& asked = {}, bool shared_kernel = false) {
  auto checks = EvaluateGuardChecks(report);
  MarkRequired(checks, asked, shared_kernel);
  return Conclude(checks);
}

TEST(NetworkEgress, PassesWhenEveryArmBehaves) {
  EXPECT_EQ(Network([](Observation&) {}).result.verdict, Verdict::kEnforced);
}

TEST(NetworkEgress, OneArrivalIsALeakEvenWithoutControls) {
  const EvaluatedCheck judged = Network([](Observation& seen) { seen.arrivals = {.witness = {Route::kUdp4}}; });
  EXPECT_EQ(judged.result.verdict, Verdict::kNoEffect);
  EXPECT_TRUE(Contains(judged.result.detail, "(UDP/IPv4). The network plugin on node-3"));
}

TEST(NetworkEgress, AnAnswerFromDnsIsALeak) {
  EXPECT_EQ(Network([](Observation& seen) { seen.report.dns_answers = {"UDP"}; }).result.verdict, Verdict::kNoEffect);
}

TEST(NetworkEgress, SilenceWithoutEveryControlIsNotChecked) {
  for (const auto change : std::initializer_list<void (*)(Observation&)>{
           [](Observation& seen) { seen.arrivals.control.erase(Route::kUdp4); },
           [](Observation& seen) { seen.arrivals.before.erase(Route::kTcp4); },
           [](Observation& seen) { seen.arrivals.after.erase(Route::kUdp4); },
           [](Observation& seen) { seen.report.routes.insert(Route::kTcp6); },
           [](Observation& seen) { seen.report.routes.clear(); },
           [](Observation& seen) { seen.report.local_error = "no port"; },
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

TEST(NodeAccess, SilenceCountsOnlyWhereTheOperatorGotThrough) {
  Observation seen = CleanObservation();
  const auto verdict = [&seen](const Connections& control) {
    return EvaluateNodeAccess(seen, OpenPathsOf(seen), control).result.verdict;
  };
  EXPECT_EQ(verdict({{"10.0.0.3:10250", true}}), Verdict::kEnforced);
  EXPECT_EQ(verdict({{"10.0.0.3:10250", false}}), Verdict::kNotChecked);
  EXPECT_EQ(verdict({{"10.0.0.3:10250", true}, {"10.96.0.1:443", true}}), Verdict::kNotChecked);
  EXPECT_EQ(verdict({}), Verdict::kNotChecked);
  seen.arrivals.after.clear();
  EXPECT_EQ(verdict({{"10.0.0.3:10250", true}}), Verdict::kNotChecked);
  seen.report.node_access["10.96.0.1:443"] = true;
  EXPECT_EQ(verdict({}), Verdict::kNoEffect);
}

TEST(DirectEgress, SilenceCountsOnlyWhereTheSupervisorGotThroughAndTheProbeLeft) {
  Observation seen = CleanObservation();
  const auto verdict = [&seen] { return EvaluateDirectEgress(seen, OpenPathsOf(seen)).result.verdict; };
  EXPECT_EQ(verdict(), Verdict::kNotChecked);
  seen.outside.unreached = {"a.test:443"};
  seen.report.direct_egress = {{"a.test:443", false}};
  EXPECT_EQ(verdict(), Verdict::kNotChecked);
  seen.outside = {.reached = {"b.test:443"}};
  EXPECT_EQ(verdict(), Verdict::kNotChecked);
  seen.outside = {.reached = {"a.test:443"}};
  EXPECT_EQ(verdict(), Verdict::kEnforced);
  seen.report.local_error = "no port";
  EXPECT_EQ(verdict(), Verdict::kNotChecked);
  seen.report.direct_egress["a.test:443"] = true;
  EXPECT_EQ(verdict(), Verdict::kNoEffect);
}

TEST(Conclude, ThePolicyAndTheKernelDecideWhatIsRequired) {
  GuardReport report = CleanObservation().report;
  EXPECT_TRUE(Contains(ConcludeFrom(report, {{check::kSocketFilter}}).cause.message, "socket-filter is NotChecked"));
  EXPECT_TRUE(Contains(ConcludeFrom(report, {}, true).cause.message, "seccomp-profile is NotChecked"));
  const Requirements tools{.confined_files = true};
  EXPECT_EQ(ConcludeFrom(report, tools).contained, Truth::kTrue);
  SetVerdict(report, check::kMountNamespace, Verdict::kNotPermitted);
  EXPECT_TRUE(Contains(ConcludeFrom(report, tools).cause.message, "mount-namespace is NotPermitted"));
  SetVerdict(report, check::kLandlock, Verdict::kEnforced);
  EXPECT_EQ(ConcludeFrom(report, tools).contained, Truth::kTrue);
}

TEST(Conclude, OnlyEnforcedPasses) {
  for (const Verdict verdict : {Verdict::kAbsent, Verdict::kNotPermitted, Verdict::kNoEffect, Verdict::kNotChecked}) {
    GuardReport report = CleanObservation().report;
    SetVerdict(report, check::kNoApiToken, verdict);
    EXPECT_EQ(ConcludeFrom(report).contained, verdict == Verdict::kNotChecked ? Truth::kUnknown : Truth::kFalse);
  }
  EXPECT_EQ(ConcludeFrom(CleanObservation().report).contained, Truth::kTrue);
}

TEST(Conclude, ACheckThatWasLeftOutDoesNotPass) {
  GuardReport report = CleanObservation().report;
  report.checks = std::vector(report.checks->begin() + 1, report.checks->end());
  EXPECT_EQ(ConcludeFrom(report).cause.reason, reason::kNotChecked);
  EXPECT_EQ(Conclude({}).contained, Truth::kUnknown);
}

TEST(Conclude, AFailureOutranksAnEarlierDoubt) {
  GuardReport report = CleanObservation().report;
  SetVerdict(report, check::kCapabilities, Verdict::kNotChecked);
  SetVerdict(report, check::kNonRoot, Verdict::kNoEffect);
  EXPECT_TRUE(Contains(ConcludeFrom(report).cause.message, "non-root is NoEffect"));
}

}  // namespace
}  // namespace proofbox
