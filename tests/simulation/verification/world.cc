#include "tests/simulation/verification/world.h"

#include "lib/base/units.h"
#include "tests/simulation/objects.h"

namespace proofbox::simulation {
namespace {

constexpr Duration kFaultyFor = 40s, kTimeToSettle = 40s;

void Require(bool holds, std::string_view what, const std::string& pod) {
  if (!holds) throw std::logic_error(Cat(what, ": ", pod));
}

}  // namespace

VerificationWorld::VerificationWorld(int seed, bool trace, bool strips_leaks)
    : network_(seed, trace), reports_only_(seed % 4 == 3), two_leaders_(seed % 3 == 0) {
  network_.strips_leaks = strips_leaks;
  api_.on_change = [this](const std::string& plural, const Change& change) {
    if (plural == "pods") OnPodChange(change);
  };
}

void VerificationWorld::SetUp() {
  AddNodeAndRuntime(api_);
  const Json verification = {{"interval", FormatDuration(kInterval)}, {"onBreach", reports_only_ ? "Report" : "Stop"}};
  api_.Put("sandboxpolicies", Named("coding", {{"verification", verification}}));
  for (const char* name : {"a", "b"}) api_.Put("sandboxes", Named(name, WorkloadSpec(false)));
  for (int index = 0; index < 2; ++index) supervisors_.emplace_back(network_, index).Start();
  StartLeader(0);
  Tick();
}

void VerificationWorld::Tick() {
  network_.After(100ms, [this] { Tick(); });
  api_.now = TimePoint() + network_.now.time_since_epoch();
  ActAsKubelet();
  for (std::size_t index = 0; index < leaders_.size(); ++index) StepLeader(index);
  for (SimulatedSupervisor& supervisor : supervisors_) {
    const std::size_t leader = leaders_[1] ? network_.random() % 2 : 0;
    // Two leaders take a supervisor from each other.
    const bool wanted = !supervisor.has_operator() || (leaders_[1] && network_.OneIn(60));
    if (supervisor.running() && leaders_.at(leader) && wanted) ConnectLeader(leader, supervisor);
  }
}

void VerificationWorld::Disturb() {
  if (!network_.faulty) return;
  network_.After(network_.UpTo(5s), [this] { Disturb(); });
  const auto roll = network_.random() % 10;
  if (roll < 2) {
    gap_ = static_cast<Gap>(1 + network_.random() % 5);
    network_.After(network_.UpTo(kInterval), [this] { gap_ = Gap::kNone; });
  } else if (roll < 4) {
    const Duration time = network_.UpTo(12s);
    StopSupervisor(static_cast<int>(network_.random() % 2), time);
    if (network_.OneIn(2)) StopSupervisor(0, time), StopSupervisor(1, time);
  } else if (roll < 6) {
    StopLeader(two_leaders_ ? network_.random() % 2 : 0, network_.UpTo(15s));
  } else if (roll < 8 && !pods_.empty()) {
    network_.Note("guard restart");
    std::next(pods_.begin(), static_cast<std::ptrdiff_t>(network_.random() % pods_.size()))->second.RestartGuard();
  } else {
    supervisors_.at(network_.random() % 2).DropAllConnections();
  }
}

void VerificationWorld::StopSupervisor(int index, Duration time) {
  network_.Note("supervisor restart");
  supervisors_.at(index).Stop();
  for (auto& [uid, pod] : pods_) pod.OnSupervisorStopped(index);
  network_.After(time, [this, index] { supervisors_.at(index).Start(); });
}

void VerificationWorld::StopLeader(std::size_t index, Duration time) {
  network_.Note("operator restart");
  leaders_.at(index).reset();
  for (const auto& [id, link] : std::map(links_)) {
    if (link.leader != index) continue;
    links_.erase(id);
    link.supervisor->DropOperator();
  }
  network_.After(time, [this, index] {
    if (!leaders_.at(index) && (index == 0 || network_.faulty)) StartLeader(index);
  });
}

void VerificationWorld::StartLeader(std::size_t index) {
  leaders_.at(index) = std::make_unique<Leader>(
      api_, [this](const kube::Request& request) { return Carry(request); }, [this] { return Cat(++last_number_); });
  leaders_.at(index)->UseClock([this] { return network_.now; });
  leaders_.at(index)->controllers().context().answer_row = [this](LinkId id, const wire::RowAnswer& answer) {
    if (!links_.contains(id)) return;
    network_.Send("operator", answer, [link = links_.at(id)](const wire::Message& message) {
      link.supervisor->FromOperator(link.id_there, message);
    });
  };
}

void VerificationWorld::ConnectLeader(std::size_t index, SimulatedSupervisor& supervisor) {
  const LinkId id = ++last_number_;
  const auto receive = [this, id, index, &supervisor](const wire::Message& message) {
    if (!links_.contains(id)) return;
    const auto* control = std::get_if<wire::ControlRequest>(&message);
    if (control == nullptr) return leaders_.at(index)->controllers().OnSupervisorMessage(id, {"ns", "coding"}, message);
    for (const Route route : {Route::kTcp4, Route::kUdp4})
      supervisor.Probe(supervisor::NetworkTestServer::Port::kWitness, control->nonce, route);
  };
  const auto on_closed = [this, id, index] {
    if (links_.erase(id) > 0) leaders_.at(index)->controllers().context().cluster.rows.CloseAllOf(id);
  };
  links_[id] = {&supervisor, supervisor.AcceptOperator({receive, on_closed}), index};
}

// The second leader's watches lag far behind.
void VerificationWorld::StepLeader(std::size_t index) try {
  for (int steps = network_.faulty ? 6 : 60; leaders_.at(index) && steps > 0; --steps) {
    const bool lags = network_.faulty && !network_.OneIn(index == 0 ? 2 : 30);
    const bool delivered = !lags && leaders_.at(index)->DeliverEvent(network_.random());
    if (!leaders_.at(index)->Reconcile(network_.random()) && !delivered) return;
  }
} catch (const Crash&) {
  StopLeader(index, network_.UpTo(3s));
}

Result<kube::Reply> VerificationWorld::Carry(const kube::Request& request) {
  if (network_.faulty && network_.OneIn(12)) {
    network_.Note("late write");
    network_.After(network_.UpTo(10s), [this, request] { api_.Handle(request); });
    return Fail("lost");
  }
  const kube::Reply reply = api_.Handle(request);
  if (network_.faulty && request.method != "GET" && network_.OneIn(30)) throw Crash();
  return reply;
}

void VerificationWorld::ActAsKubelet() {
  for (const auto& [name, object] : ApiServer::Collection(api_.All("pods"))) {
    if (!At(*object, "metadata.deletionTimestamp").is_null()) {
      if (network_.OneIn(10)) api_.Delete("pods", name, true);
    } else {
      pods_.try_emplace(UidOf(*object), network_, api_, supervisors_, gap_, *object);
    }
  }
}

void VerificationWorld::OnPodChange(const Change& change) {
  if (!change.before) return;
  const Pod before = ReadPod(*change.before, Key());
  const auto simulated = pods_.find(before.meta.uid);
  if (simulated == pods_.end()) return;
  if (!change.after) return simulated->second.End();
  const auto verdict = ReadPod(*change.after, Key()).verdict;
  if (before.verdict && before.verdict->breach == OnBreach::kStop)
    Require(verdict == before.verdict, "a verdict of Stop was undone", before.meta.uid);
  if (verdict && verdict != before.verdict) network_.Note("verdict " + verdict->conclusion.cause.reason);
  if (!verdict || !verdict->breach) return;
  Require(simulated->second.was_ever_open(), "a pod was breached with no leak", before.meta.uid);
  breached_.insert(before.meta.uid);
}

void VerificationWorld::CheckSettled() {
  for (const auto& [uid, pod] : pods_) Require(!pod.leak_was_seen() || breached_.contains(uid), kForgottenLeak, uid);
  for (const auto& [name, object] : api_.All("sandboxes")) {
    const SandboxStatus status = ReadSandbox(*object).status;
    const bool stopped = !reports_only_ && breached_.contains(status.pod_uid);
    Require(IsTrue(status.conditions, kContained) != stopped,
            stopped ? "a breached Sandbox is contained" : "a Sandbox did not recover", status.pod_uid);
    Require((api_.Find("pods", status.pod_name) == nullptr) == stopped, "a breach and a pod's end do not agree",
            status.pod_uid);
    if (stopped) continue;
    const bool cut_off = supervisors_[0].HasCutOff(status.pod_name) || supervisors_[1].HasCutOff(status.pod_name);
    Require(pods_.at(status.pod_uid).relay_open() && !cut_off, "a contained pod is cut off", status.pod_uid);
  }
}

Tally VerificationWorld::Run() {
  SetUp();
  if (!network_.OneIn(5)) network_.RunFor(2s);
  network_.faulty = true;
  if (two_leaders_) StartLeader(1);
  Disturb();
  network_.RunFor(kFaultyFor);

  network_.faulty = false;
  StopLeader(1, 0s);
  network_.RunFor(16s);  // until all that was stopped runs again, and all that was delayed has come
  // A real connection that loses a message ends.
  for (SimulatedSupervisor& supervisor : supervisors_) supervisor.DropAllConnections();
  network_.RunFor(kTimeToSettle);
  CheckSettled();
  return network_.tally;
}

}  // namespace proofbox::simulation
