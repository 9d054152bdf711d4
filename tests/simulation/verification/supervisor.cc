#include "tests/simulation/verification/supervisor.h"

namespace proofbox::simulation {

using supervisor::GuardId;

void SimulatedSupervisor::Start() {
  if (running()) return;
  server_.emplace(static_cast<Actions&>(*this), wire::ProbePlan{.addresses = {Cat(index_)}});
  server_->Instruct({.interval_ms = kInterval.count(), .required = {check::kNodeAccess}}, {});
  server_->SetOutsideTargets({.reached = {{kOutsideHost}}});
  Tick(++runs_);
}

void SimulatedSupervisor::Tick(int run) {
  if (!running() || run != runs_) return;
  server_->OnTick(network_.now);
  network_.After(250ms, [this, run] { Tick(run); });
}

void SimulatedSupervisor::Stop() {
  while (!guards_.empty()) CloseGuard(guards_.begin()->first);
  DropOperator();
  server_.reset();
  cut_off_.clear();
}

void SimulatedSupervisor::DropAllConnections() {
  while (!guards_.empty()) DropGuard(guards_.begin()->first);
  DropOperator();
}

GuardId SimulatedSupervisor::AcceptGuard(const std::string& pod, Peer guard) {
  const GuardId id = ++last_number_;
  guards_.emplace(id, std::move(guard));
  server_->OnGuardConnected(id, pod, "", network_.now);
  return id;
}

void SimulatedSupervisor::FromGuard(GuardId guard, const wire::Message& message) {
  if (guards_.contains(guard)) server_->OnGuardMessage(guard, message, network_.now);
}

void SimulatedSupervisor::CloseGuard(GuardId guard) { network_.After(2ms, guards_.extract(guard).mapped().on_closed); }

void SimulatedSupervisor::DropGuard(GuardId guard) {
  if (!guards_.contains(guard)) return;
  CloseGuard(guard);
  server_->OnGuardGone(guard);
}

void SimulatedSupervisor::SendToGuard(GuardId guard, const wire::Message& message) {
  if (guards_.contains(guard)) network_.Send("supervisor", message, guards_.at(guard).receive);
}

std::uint64_t SimulatedSupervisor::AcceptOperator(Peer leader) {
  DropOperator();
  operator_ = std::move(leader);
  server_->OnOperatorConnected();
  return link_ = ++last_number_;
}

void SimulatedSupervisor::FromOperator(std::uint64_t link, const wire::Message& message) {
  if (operator_ && link == link_) server_->OnOperatorMessage(message, network_.now);
}

void SimulatedSupervisor::DropOperator() {
  if (operator_) network_.After(2ms, std::exchange(operator_, std::nullopt)->on_closed);
}

bool SimulatedSupervisor::SendToOperator(const wire::Message& message) {
  if (operator_) network_.Send("supervisor", message, operator_->receive);
  return operator_.has_value();
}

bool SimulatedSupervisor::Probe(supervisor::NetworkTestServer::Port port, const std::string& nonce, Route route) {
  return running() && server_->OnProbe(port, nonce, route, network_.now);
}

void SimulatedSupervisor::SetCutOff(const std::string& pod, bool cut_off) {
  if (cut_off) {
    cut_off_.insert(pod);
  } else {
    cut_off_.erase(pod);
  }
}

}  // namespace proofbox::simulation
