#include "guard/verification.h"

#include "guard/network_test.h"
#include "lib/base/log.h"

namespace proofbox::guard {
namespace {

constexpr Duration kLongestAttempt = 20s;

}  // namespace

Verification::Verification(io::Loop& loop, Setup setup, io::Callback on_release)
    : loop_(loop), setup_(std::move(setup)), on_release_(std::move(on_release)), timer_(loop) {
  Begin();
}

void Verification::Begin() {
  channel_ = std::make_unique<wire::Channel>(
      loop_, setup_.supervisor, setup_.pod, setup_.key,
      wire::Channel::Handlers{[this](const wire::Message& message) { Handle(message); },
                              [this](const std::string& why) { TryAgain("no supervisor: " + why); }});
  channel_->Send(wire::BeginTest{});
  timer_.Start(kLongestAttempt, [this] { TryAgain("no decision came"); });
}

void Verification::Handle(const wire::Message& message) {
  if (const auto* plan = std::get_if<wire::ProbePlan>(&message)) return RunTest(*plan);
  const auto* decision = std::get_if<wire::Decision>(&message);
  if (decision == nullptr) return;
  if (!decision->release) return TryAgain(decision->why);
  log::Info("released the workload", {{"heldMs", Cat(Since(started_).count())}, {"attempts", Cat(attempt_ + 1)}});
  timer_.Cancel();
  channel_.reset();
  on_release_();
}

void Verification::RunTest(const wire::ProbePlan& plan) {
  const std::vector<IpAddress> addresses = setup_.own_addresses();
  TestNetwork(loop_, plan, addresses, [this, addresses, attempt = attempt_](const NetworkFindings& findings) {
    if (attempt != attempt_ || !channel_) return;
    GuardReport report = setup_.report;
    report.held_ms = Since(started_).count();
    for (const IpAddress& address : addresses) report.addresses.push_back(address.ToString());
    report.routes = findings.routes;
    report.witness_answered = findings.witness_answered;
    report.dns = findings.dns;
    channel_->Send(wire::Report{std::move(report)});
  });
}

void Verification::TryAgain(const std::string& why) {
  if (std::exchange(last_reason_, why) != why) log::Info("holding the workload", {{"why", why}});
  channel_.reset();
  ++attempt_;
  // Eager while the network plugin is likely to be catching up, and sparing once something is really wrong.
  const Duration pause = std::clamp<Duration>(Since(started_) / 8, 100ms, 5s);
  timer_.Start(Backoff(0, pause, pause), [this] { Begin(); });
}

}  // namespace proofbox::guard
