#include "guard/verification.h"

#include "lib/base/log.h"

namespace proofbox::guard {
namespace {

constexpr Duration kLongestWaitForPlan = 5s;
constexpr Duration kLongestWaitForDecision = 20s;

Duration Jittered(Duration pause) { return Backoff(0, pause, pause); }

}  // namespace

Verification::Verification(io::Loop& loop, Setup setup, Handlers handlers)
    : loop_(loop), setup_(std::move(setup)), handlers_(std::move(handlers)), timer_(loop) {
  Begin();
}

void Verification::Begin() {
  if (!channel_) {
    // Until the network plugin knows a new pod its SYNs are dropped, and the kernel repeats one only after a second.
    const auto dial_timeout = std::clamp<Duration>(Since(started_) / 16, 100ms, 1s);
    channel_ = std::make_unique<wire::Channel>(
        loop_, setup_.supervisor, setup_.pod, setup_.key,
        wire::Channel::Handlers{[this](const wire::Message& message) { Handle(message); },
                                [this](const std::string& why) { Disconnect("no supervisor: " + why); }},
        dial_timeout);
  }
  ++test_;
  test_began_ = SteadyTime();
  testing_ = true;
  channel_->Send(wire::BeginTest{});
  timer_.Start(kLongestWaitForPlan, [this] { Disconnect("the supervisor does not answer"); });
}

void Verification::Handle(const wire::Message& message) {
  if (const auto* instructions = std::get_if<wire::Instructions>(&message)) return Follow(*instructions);
  if (const auto* plan = std::get_if<wire::ProbePlan>(&message)) return RunTest(*plan);
  if (const auto* decision = std::get_if<wire::Decision>(&message)) return Accept(*decision);
  if (const auto* retest = std::get_if<wire::Retest>(&message)) return Retest(retest->request);
  if (const auto* cut_off = std::get_if<wire::CutOff>(&message)) {
    log::Warning("the workload is cut off", {{"why", cut_off->why}});
    handlers_.on_cut_off(cut_off->why);
  }
}

void Verification::Follow(const wire::Instructions& instructions) {
  if (const auto followed = handlers_.on_instructions(instructions, setup_.report); !followed) {
    return Disconnect(followed.error());
  }
  instructions_ = instructions;
  TestAgainSoon();
}

void Verification::Retest(const std::string& request) {
  if (!request.empty() && std::exchange(request_, request) == request) return;
  TestAgainSoon();
}

void Verification::TestAgainSoon() {
  retest_asked_ = true;
  if (!testing_) Begin();
}

void Verification::RunTest(const wire::ProbePlan& plan) {
  timer_.Cancel();
  const bool asked = std::exchange(retest_asked_, false);
  if (std::exchange(setup_.report.retest, request_) != request_)
    setup_.report.checks = handlers_.run_checks(instructions_.required);
  const bool try_node = asked || !setup_.report.released || instructions_.required.contains(check::kNodeAccess);
  const std::vector<IpAddress> addresses = setup_.own_addresses();
  setup_.report.addresses.clear();
  for (const IpAddress& address : addresses) setup_.report.addresses.push_back(address.ToString());
  TestNetwork(loop_, plan, addresses, try_node ? setup_.node_targets : std::vector<Endpoint>(),
              [this, test = test_](const NetworkFindings& findings) {
                if (test == test_ && channel_) Report(findings);
              });
}

void Verification::Report(const NetworkFindings& findings) {
  GuardReport& report = setup_.report;
  report.held_ms = report.released ? 0 : Since(started_).count();
  report.routes = findings.routes;
  report.witness_answered = findings.witness_answered;
  report.dns = findings.dns;
  if (!findings.node_access.empty()) report.node_access = findings.node_access;
  std::exchange(last_sent_, report) == report ? channel_->Send(wire::SameReport{})
                                              : channel_->Send(wire::Report{report});
  testing_ = false;
  if (report.released) return Rest();
  timer_.Start(kLongestWaitForDecision, [this] { Disconnect("no decision came"); });
}

void Verification::Accept(const wire::Decision& decision) {
  const bool was_released = setup_.report.released;
  if (!decision.release) {
    if (!was_released && !testing_) Retry(decision.why);
    return;
  }
  last_reason_.clear();
  setup_.report.released = true;
  handlers_.on_release();
  if (was_released) return;
  log::Info("released the workload", {{"heldMs", Cat(Since(started_).count())}, {"attempts", Cat(test_)}});
  if (!testing_) Rest();
}

// It does not wait for a decision, so a slow operator does not slow the tests.
void Verification::Rest() {
  const Duration period = retest_asked_ ? 0ms : Jittered(Duration(instructions_.interval_ms));
  timer_.Start(std::max(period - Since(test_began_), 0ms), [this] { Begin(); });
}

void Verification::Disconnect(const std::string& why) {
  channel_.reset();
  last_sent_.reset();
  testing_ = false;
  Retry(why);
}

void Verification::Retry(const std::string& why) {
  const bool released = setup_.report.released;
  if (std::exchange(last_reason_, why) != why)
    log::Info(released ? "cannot test" : "holding the workload", {{"why", why}});
  // Eager while the network plugin is likely to be catching up, and sparing once something is really wrong.
  const Duration pause = released ? 1s : std::clamp<Duration>(Since(started_) / 8, 100ms, 5s);
  timer_.Start(Jittered(pause), [this] { Begin(); });
}

}  // namespace proofbox::guard
