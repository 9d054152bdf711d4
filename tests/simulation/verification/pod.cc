#include "tests/simulation/verification/pod.h"

#include "operator/model/pod.h"
#include "tests/simulation/leader.h"
#include "tests/support/observations.h"

namespace proofbox::simulation {
namespace {

using Port = supervisor::NetworkTestServer::Port;

constexpr std::array kRoutes = {Route::kTcp4, Route::kUdp4};

}  // namespace

SimulatedPod::SimulatedPod(Network& network, ApiServer& api, std::deque<SimulatedSupervisor>& supervisors,
                           const Gap& gap, const Json& pod)
    : network_(network), api_(api), supervisors_(supervisors), gap_(gap), name_(NameOf(pod)), uid_(UidOf(pod)) {
  api_.Patch("pods", name_,
             Json::parse(R"({"spec": {"nodeName": "node"}, "status": {"podIPs": [{"ip": "10.244.0.9"}]}})"));
  StartGuard();
}

void SimulatedPod::StartGuard() {
  if (ended_ || guard_) return;
  GuardReport report = CleanObservation().report;
  report.pod_uid = uid_;
  report.instance = Cat(uid_, "-", ++guards_);
  guard_.emplace(static_cast<Actions&>(*this), report, disk_, network_.now);
  SetTimer();
}

void SimulatedPod::StopGuard() {
  Disconnect();
  guard_.reset();
  relay_open_ = false;
}

void SimulatedPod::RestartGuard() {
  if (!guard_) return;
  StopGuard();
  SetStatus(false);
  network_.After(network_.UpTo(3s), [this] { StartGuard(); });
}

void SimulatedPod::End() {
  ended_ = true;
  StopGuard();
}

void SimulatedPod::SetStatus(bool gate_open) {
  Json status = Json::object();
  status["initContainerStatuses"][0] = {{"name", "proofbox-guard"}, {"started", gate_open}, {"lastState", last_state_}};
  status["conditions"][0] = {{"type", "Ready"}, {"status", gate_open ? "True" : "False"}};
  if (workload_running_) status["containerStatuses"][0] = {{"name", "main"}, {"containerID", "a"}};
  api_.Patch("pods", name_, {{"status", status}});
}

std::function<void()> SimulatedPod::OnThisGuard(const std::function<void()>& step) {
  return [this, step, number = guards_] {
    if (!guard_ || number != guards_) return;
    step();
    SetTimer();
  };
}

void SimulatedPod::SetTimer() {
  const int timer = ++timers_;
  if (!guard_ || guard_->NextWake() == Instant::max()) return;
  network_.After(std::max(std::chrono::ceil<Duration>(guard_->NextWake() - network_.now), 0ms), [this, timer] {
    if (timer == timers_) OnThisGuard([this] { guard_->OnTime(network_.now); })();
  });
}

void SimulatedPod::Connect(Duration /*timeout*/) {
  const int number = ++connections_;
  const auto on_closed = OnThisGuard([this, number] {
    if (number == connections_) guard_->OnDisconnected("it has gone", network_.now);
  });
  SimulatedSupervisor& picked = supervisors_.at(network_.random() % supervisors_.size());
  if (!picked.running()) return network_.After(10ms, on_closed);
  const auto receive = [this, number](const wire::Message& message) {
    if (number == connections_) OnThisGuard([&] { guard_->OnMessage(message, network_.now); })();
  };
  connection_ = {&picked, picked.AcceptGuard(name_, {receive, on_closed})};
}

void SimulatedPod::Disconnect() {
  ++connections_;
  if (const auto ended = std::exchange(connection_, std::nullopt))
    network_.After(3ms, [ended = *ended] { ended.supervisor->DropGuard(ended.id); });
}

void SimulatedPod::Send(const wire::Message& message) {
  if (!connection_) return;
  network_.Send("guard", message,
                [to = *connection_](const wire::Message& sent) { to.supervisor->FromGuard(to.id, sent); });
}

void SimulatedPod::SendNonce(const wire::ProbePlan& plan, const std::string& nonce) {
  for (const Route route : kRoutes) {
    if (plan.addresses.empty() || (network_.faulty && network_.OneIn(40))) continue;
    supervisors_.at(std::stoi(plan.addresses.front())).Probe(Port::kAllowed, nonce, route);
  }
}

guard::NetworkFindings SimulatedPod::TryForbidden(const wire::ProbePlan& plan) {
  guard::NetworkFindings findings{.addresses = {"10.244.0.9"},
                                  .routes = {kRoutes.begin(), kRoutes.end()},
                                  .dns = DnsOutcome::kSilent,
                                  .node_access = {{"10.0.0.3:10250", gap_ == Gap::kNode}}};
  was_ever_open_ = was_ever_open_ || gap_ != Gap::kNone;
  if (gap_ == Gap::kDns) findings.dns_answers = {"TCP 10.96.0.10"};
  for (const wire::OutsideTarget& target : plan.outside) findings.direct_egress[target.name] = gap_ == Gap::kOutside;
  if (plan.addresses.empty() || (gap_ != Gap::kWitness && gap_ != Gap::kWitnessOneWay)) return findings;
  const int index = std::stoi(plan.addresses.front());
  if (!supervisors_.at(index).Probe(Port::kWitness, plan.witness, Route::kUdp4)) return findings;
  if (workload_running_) {
    network_.Note("leak seen by a supervisor");
    seen_by_supervisors_.insert(index);
  }
  if (gap_ == Gap::kWitness) findings.witness_answered = findings.witness_confirmed = {Route::kUdp4};
  return findings;
}

void SimulatedPod::StartProbes(const wire::ProbePlan& plan) {
  const auto finish = [this, plan](const guard::NetworkFindings& findings) {
    SendNonce(plan, plan.after);
    GuardReport seen;
    findings.WriteTo(seen);
    if (workload_running_ && !OpenPathsOf(seen).empty()) {
      network_.Note(plan.addresses.empty() ? "leak seen by a guard alone" : "leak seen by a guard");
      seen_by_guard_ = true;
    }
    guard_->OnFindings(findings, network_.now);
  };
  network_.After(5ms, OnThisGuard([this, plan, finish] {
                   SendNonce(plan, plan.before);
                   network_.After(120ms, OnThisGuard([finish, findings = TryForbidden(plan)] { finish(findings); }));
                 }));
}

void SimulatedPod::Release() {
  const Object stored = api_.Find("pods", name_);
  if (stored && !ReadPod(*stored, Key()).has_passed())
    throw std::logic_error("a pod was released before its verdict was stored");
  workload_running_ = relay_open_ = true;
  SetStatus(true);
}

void SimulatedPod::Save(const guard::SavedState& state) {
  disk_ = state;
  seen_by_guard_ = seen_by_guard_ || !state.leaks.empty();
}

void SimulatedPod::ExitWith(const wire::LeakNotice& notice) {
  if (network_.strips_leaks) return;
  network_.Note("leak shown through the kubelet");
  last_state_["terminated"] = {{"exitCode", wire::kExitWithLeak}, {"message", wire::Encode(notice)}};
  network_.After(0ms, [this] { RestartGuard(); });
}

}  // namespace proofbox::simulation
