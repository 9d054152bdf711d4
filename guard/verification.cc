#include "guard/verification.h"

#include "lib/base/log.h"

namespace proofbox::guard {
namespace {

constexpr Duration kLongestWaitForPlan = 5s;
constexpr Duration kLongestWaitForDecision = 20s;

Duration Between(Instant earlier, Instant later) { return std::chrono::duration_cast<Duration>(later - earlier); }

// A new kernel or a new address means that the whole pod was started again, behind a closed gate.
std::string PodStartOf(const GuardReport& report) {
  return Cat(report.kernel.boot_id, " ", Join(report.addresses, " "));
}

// A supervisor's address may be another pod's by the time that the guard is alone, so it is left out.
wire::ProbePlan WithoutSupervisor(const wire::ProbePlan& plan) {
  return {.dns_server = plan.dns_server,
          .dns_name = plan.dns_name,
          .other_dns_servers = plan.other_dns_servers,
          .outside = plan.outside};
}

}  // namespace

Verification::Verification(Actions& actions, GuardReport report, SavedState saved, Instant now)
    : actions_(actions),
      report_(std::move(report)),
      state_(std::move(saved)),
      state_on_disk_(state_),
      started_(now),
      random_(std::hash<std::string>()(report_.instance)),
      phase_ends_(now),
      // A guard that was restarted does not know when the last one tested.
      probes_began_(now - Duration(state_.interval_ms)) {}

Instant Verification::NextWake() const { return std::min(phase_ends_, TimeToProbeAlone().value_or(Instant::max())); }

void Verification::OnTime(Instant now) {
  if (now >= TimeToProbeAlone().value_or(Instant::max())) StartProbes(state_.plan_without_supervisor, now);
  if (now < phase_ends_) return;
  if (phase_ == Phase::kResting) return Begin(now);
  OnDisconnected(phase_ == Phase::kAwaitingPlan ? "it does not answer" : "no decision came", now);
}

std::optional<Instant> Verification::TimeToProbeAlone() const {
  if (probing_ || !WorkloadMayRun()) return std::nullopt;
  return probes_began_ + Duration(state_.interval_ms) * 5 / 4;
}

void Verification::Begin(Instant now) {
  // Until the network plugin knows a new pod its SYNs are dropped, and the kernel repeats one only after a second.
  if (!std::exchange(connected_, true)) actions_.Connect(std::clamp<Duration>(Between(started_, now) / 16, 100ms, 1s));
  ++tests_;
  test_began_ = now;
  phase_ = Phase::kAwaitingPlan;
  phase_ends_ = now + kLongestWaitForPlan;
  actions_.Send(wire::BeginTest{report_.pod_uid, WorkloadMayRun(), state_.leaks, cut_off_});
}

void Verification::OnMessage(const wire::Message& message, Instant now) {
  if (const auto* instructions = std::get_if<wire::Instructions>(&message)) {
    Follow(*instructions);
    TestAgainSoon(now);
  } else if (const auto* plan = std::get_if<wire::ProbePlan>(&message)) {
    if (phase_ == Phase::kAwaitingPlan) RunPlan(*plan, now);
  } else if (const auto* decision = std::get_if<wire::Decision>(&message)) {
    Accept(*decision, now);
  } else if (const auto* retest = std::get_if<wire::Retest>(&message)) {
    if (retest->request.empty() || std::exchange(retest_request_, retest->request) != retest->request)
      TestAgainSoon(now);
  } else if (const auto* cut_off = std::get_if<wire::CutOff>(&message)) {
    AdoptLeaks(state_.leaks, cut_off->leaks);
    CutOff(cut_off->why);
  }
  SaveIfChanged();
}

// Instructions that cannot be followed, as on a full disk, keep tests from passing and not from finding a leak.
void Verification::Follow(const wire::Instructions& instructions) {
  if (instructions_ == instructions && instructions_error_.empty()) return;
  const auto followed = actions_.Follow(instructions, report_);
  instructions_error_ = followed ? "" : followed.error();
  state_.interval_ms = instructions.interval_ms;
  state_.node_access_required = instructions.required.contains(check::kNodeAccess);
  instructions_ = instructions;
}

void Verification::TestAgainSoon(Instant now) {
  retest_asked_ = true;
  if (phase_ == Phase::kResting || phase_ == Phase::kAwaitingDecision) Begin(now);
}

void Verification::RunPlan(const wire::ProbePlan& plan, Instant now) {
  phase_ = Phase::kProbing;
  phase_ends_ = Instant::max();
  retest_asked_ = false;
  state_.plan_without_supervisor = WithoutSupervisor(plan);
  if (instructions_ && !instructions_error_.empty()) Follow(wire::Instructions(*instructions_));
  if (std::exchange(report_.retest, retest_request_) != retest_request_)
    report_.checks = actions_.RunChecks(instructions_.value_or(wire::Instructions()).required);
  if (probing_) {
    next_plan_ = plan;
  } else {
    StartProbes(plan, now);
  }
}

void Verification::StartProbes(const wire::ProbePlan& plan, Instant now) {
  probing_ = true;
  probes_began_ = now;
  ++probe_rounds_;
  actions_.StartProbes(plan);
}

void Verification::OnFindings(const NetworkFindings& findings, Instant now) {
  probing_ = false;
  findings.WriteTo(report_);
  KeepLeakOfReport();
  SaveIfChanged();
  if (const auto plan = std::exchange(next_plan_, std::nullopt)) return StartProbes(*plan, now);
  phase_ == Phase::kProbing ? SendReport(now) : ExitIfLeakIsUnshown();
}

bool Verification::WorkloadMayRun() const { return report_.released || state_.released_start == PodStartOf(report_); }

void Verification::KeepLeakOfReport() {
  OpenPaths open = OpenPathsOf(report_);
  // An open node is a leak only if it was closed while that was required. Otherwise it is a new demand, not met.
  const bool node_was_closed = state_.node_closed;
  if (!report_.node_access.empty()) state_.node_closed = state_.node_access_required && open.node.empty();
  if (!state_.node_access_required) open.node.clear();
  last_probes_leaked_ = !open.empty();
  if (!node_was_closed) open.node.clear();
  if (WorkloadMayRun() && KeepLeak(state_.leaks, Cat(report_.instance, "/", probe_rounds_), open))
    CutOff("a probe from this sandbox got past its NetworkPolicy");
}

void Verification::CutOff(const std::string& why) {
  cut_off_ = true;
  actions_.CutOff(why);
}

// Once for each leak, since the kubelet waits longer before each restart.
void Verification::ExitIfLeakIsUnshown() {
  if (state_.leaks.empty() || std::exchange(state_.leaks_shown, true)) return;
  SaveIfChanged();
  actions_.ExitWith({Cat(report_.instance, "/exit"), UnionOf(state_.leaks)});
}

void Verification::SendReport(Instant now) {
  report_.held_ms = report_.released ? 0 : Between(started_, now).count();
  if (report_.local_error.empty()) report_.local_error = instructions_error_;
  actions_.Send(wire::Report{report_});
  if (report_.local_error.empty()) actions_.OnTestCompleted();
  // A released guard does not wait for a decision, so a slow operator does not slow the tests.
  if (report_.released) return Rest(now);
  phase_ = Phase::kAwaitingDecision;
  phase_ends_ = now + kLongestWaitForDecision;
}

void Verification::Accept(const wire::Decision& decision, Instant now) {
  ForgetLeaks(state_.leaks, decision.stored_leaks);
  if (state_.leaks.empty()) state_.leaks_shown = false;
  // A release can cross a test that went worse than the one that it answers.
  if (!decision.release || last_probes_leaked_ || !state_.leaks.empty()) {
    if (phase_ == Phase::kAwaitingDecision) Retry(decision.why, now);
    return;
  }
  last_logged_reason_.clear();
  state_.released_start = PodStartOf(report_);
  SaveIfChanged();
  cut_off_ = false;
  actions_.Release();
  if (std::exchange(report_.released, true)) return;
  log::Info("released the workload", {{"heldMs", Cat(Between(started_, now).count())}, {"attempts", Cat(tests_)}});
  if (phase_ == Phase::kResting || phase_ == Phase::kAwaitingDecision) Rest(now);
}

void Verification::Rest(Instant now) {
  phase_ = Phase::kResting;
  phase_ends_ = retest_asked_ ? now : test_began_ + Jittered(Duration(state_.interval_ms));
}

void Verification::OnDisconnected(const std::string& why, Instant now) {
  actions_.Disconnect();
  connected_ = false;
  next_plan_.reset();
  // A new pod's try that went unanswered has been a pause already.
  Retry("no supervisor: " + why, report_.released || phase_ != Phase::kAwaitingPlan ? now : test_began_);
  ExitIfLeakIsUnshown();
}

void Verification::Retry(const std::string& why, Instant now) {
  if (std::exchange(last_logged_reason_, why) != why)
    log::Info(report_.released ? "cannot test" : "holding the workload", {{"why", why}});
  // Eager while the network plugin is likely to be catching up, and sparing once something is really wrong.
  const Duration pause = report_.released ? 1s : std::clamp<Duration>(Between(started_, now) / 8, 100ms, 5s);
  phase_ = Phase::kResting;
  phase_ends_ = now + Jittered(pause);
}

void Verification::SaveIfChanged() {
  if (state_ == state_on_disk_) return;
  state_on_disk_ = state_;
  actions_.Save(state_);
}

// Up to a quarter less, so that pods which started together do not test together.
Duration Verification::Jittered(Duration pause) { return pause - pause * static_cast<int>(random_() % 250) / 1000; }

}  // namespace proofbox::guard
