#include "e2e/bench/simulated_guard.h"

#include "lib/wire/ports.h"
#include "lib/wire/probes.h"

namespace proofbox::fleet {

void SimulatedGuard::BeginAfter(Duration pause) {
  timer_.Start(Backoff(0, pause, pause), [this] { Begin(); });
}

void SimulatedGuard::Begin() {
  if (!channel_) {
    channel_ = std::make_unique<wire::Channel>(
        loop_, Endpoint{setup_.supervisor, wire::kSupervisorPorts.guard}, setup_.pod, setup_.key,
        wire::Channel::Handlers{[this](const wire::Message& message) { Handle(message); },
                                [this](const std::string&) {
                                  channel_.reset();
                                  repeats_ = false;
                                  BeginAfter(1s);
                                }});
  }
  channel_->Send(wire::BeginTest{});
  BeginAfter(setup_.report.released ? interval_ : 10s);
}

void SimulatedGuard::Handle(const wire::Message& message) {
  if (const auto* instructions = std::get_if<wire::Instructions>(&message))
    interval_ = Duration(instructions->interval_ms);
  if (const auto* plan = std::get_if<wire::ProbePlan>(&message)) Probe(*plan);
  if (std::holds_alternative<wire::Retest>(message)) BeginAfter(100ms);
  const auto* decision = std::get_if<wire::Decision>(&message);
  if (decision == nullptr || setup_.report.released) return;
  setup_.report.released = decision->release;
  BeginAfter(decision->release ? interval_ : 500ms);
  if (decision->release) setup_.on_release();
}

void SimulatedGuard::Report() {
  std::exchange(repeats_, setup_.report.released) ? channel_->Send(wire::SameReport{})
                                                  : channel_->Send(wire::Report{setup_.report});
}

void SimulatedGuard::Probe(const wire::ProbePlan& plan) {
  const std::vector targets = {IpAddress::Parse(plan.addresses.at(0)).value()};
  const auto report = [weak = weak_from_this()](const auto&) {
    if (const auto self = weak.lock(); self && self->channel_) self->Report();
  };
  wire::SendProbes(loop_, wire::NonceProbes(targets, plan.allowed_port, plan.before), 2s,
                   [&loop = loop_, targets, plan, report](const auto&) {
                     wire::SendProbes(loop, wire::NonceProbes(targets, plan.allowed_port, plan.after), 2s, report);
                   });
}

}  // namespace proofbox::fleet
