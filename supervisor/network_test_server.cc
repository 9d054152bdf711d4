#include "supervisor/network_test_server.h"

#include "lib/base/log.h"
#include "lib/evidence/judgement.h"

namespace proofbox::supervisor {
namespace {

constexpr Duration kControlSharedFor = 500ms;
constexpr Duration kLongestWaitForControl = 1500ms;
constexpr std::size_t kRecentControls = 16;
constexpr Duration kLongestTest = 30s;
// Network plugins program new pods late, so at first a failed test is repeated without being recorded.
constexpr Duration kSettlingTime = 10s;

// A test's three nonces differ in their last letter.
constexpr const char *kBefore = "b", *kWitness = "w", *kAfter = "a";

}  // namespace

void NetworkTestServer::Instruct(wire::Instructions instructions, StringMap authorities) {
  if (instructions == instructions_ && authorities == authorities_) return;
  instructions_ = std::move(instructions);
  authorities_ = std::move(authorities);
  for (const auto& [id, guard] : guards_) SendInstructions(id, guard);
}

void NetworkTestServer::SendInstructions(GuardId id, const Guard& guard) {
  wire::Instructions instructions = instructions_;
  instructions.authorities = ValueOf(authorities_, guard.key_id);
  actions_.SendToGuard(id, instructions);
}

void NetworkTestServer::SetOutsideTargets(const OutsideTargets& targets) {
  outside_ = std::make_shared<OutsideTargets>(targets);
  plan_.outside = targets.reached;
  if (targets.pending) return;
  for (const auto& [id, guard] : guards_) {
    const auto& tried = guard.test.outside;
    if (tried && (tried->pending || (tried->reached.empty() && !targets.reached.empty())))
      actions_.SendToGuard(id, wire::Retest{});
  }
}

void NetworkTestServer::OnGuardConnected(GuardId guard, const std::string& pod, const std::string& key_id,
                                         Instant now) {
  table_.Open(guard, pod);
  SendInstructions(guard, guards_[guard] = {.key_id = key_id, .heard = now});
}

void NetworkTestServer::OnGuardGone(GuardId guard) {
  const auto gone = guards_.extract(guard);
  if (!gone) return;
  by_nonce_.erase(gone.mapped().test.nonce);
  awaiting_control_.erase(guard);
  table_.Close(guard);
}

void NetworkTestServer::OnGuardMessage(GuardId id, const wire::Message& message, Instant now) {
  Guard& guard = guards_.at(id);
  guard.heard = now;
  if (const auto* begin = std::get_if<wire::BeginTest>(&message)) {
    if (!begin->pod_uid.empty()) guard.pod_uid = begin->pod_uid;
    guard.workload_started = guard.workload_started || begin->workload_started;
    table_.AdoptLeaks(id, guard.pod_uid, begin->leaks, now);
    if (begin->cut_off) table_.WantAnswer(id);
    return Begin(id, guard, now);
  }
  if (const auto* report = std::get_if<wire::Report>(&message)) {
    guard.report = report->report;
    guard.pod_uid = guard.report.pod_uid;
    guard.workload_started = guard.workload_started || guard.report.released;
  } else if (!std::holds_alternative<wire::SameReport>(message)) {
    return;
  }
  if (guard.test.nonce.empty() || std::exchange(guard.test.reported, true)) return;
  awaiting_control_.insert(id);
  ConcludeIfReady(id, now);
}

void NetworkTestServer::Begin(GuardId id, Guard& guard, Instant now) {
  by_nonce_.erase(guard.test.nonce);
  awaiting_control_.erase(id);
  guard.test = {.nonce = actions_.NewNonce(),
                .began = now,
                .interval = Duration(instructions_.interval_ms),
                .control = FreshControl(now),
                .outside = outside_,
                .overruns = actions_.WitnessOverruns()};
  by_nonce_.emplace(guard.test.nonce, id);
  wire::ProbePlan plan = plan_;
  plan.before = guard.test.nonce + kBefore;
  plan.witness = guard.test.nonce + kWitness;
  plan.after = guard.test.nonce + kAfter;
  actions_.SendToGuard(id, plan);
}

std::shared_ptr<const NetworkTestServer::Control> NetworkTestServer::FreshControl(Instant now) {
  if (!controls_.empty() && now - controls_.front()->asked <= kControlSharedFor) return controls_.front();
  const auto control = std::make_shared<Control>(Control{actions_.NewNonce(), now});
  if (!actions_.SendToOperator(wire::ControlRequest{control->nonce})) return nullptr;
  controls_.push_front(control);
  if (controls_.size() > kRecentControls) controls_.pop_back();
  return control;
}

bool NetworkTestServer::OnProbe(Port port, std::string_view nonce, Route route, Instant now) {
  if (const auto control = std::ranges::find(controls_, nonce, &Control::nonce);
      port == Port::kWitness && control != controls_.end()) {
    if ((*control)->arrived.insert(route).second) ConcludeWaiting(now);
    return true;
  }
  const auto found = by_nonce_.find(std::string(nonce.substr(0, nonce.size() - 1)));
  if (found == by_nonce_.end() || nonce.ends_with(kWitness) != (port == Port::kWitness)) return false;
  Guard& guard = guards_.at(found->second);
  Arrivals& arrivals = guard.test.arrivals;
  if (port == Port::kAllowed) {
    (nonce.ends_with(kBefore) ? arrivals.before : arrivals.after).insert(route);
  } else if (arrivals.witness.insert(route).second) {
    // At once, since the report may never come, or may have come already.
    KeepLeak(found->second, guard, {.witness = {route}}, now);
  }
  return true;
}

void NetworkTestServer::KeepLeak(GuardId id, const Guard& guard, const OpenPaths& paths, Instant now) {
  if (!guard.workload_started && !table_.WasReleased(id)) return table_.DropResult(id, now);
  table_.KeepLeak(id, guard.pod_uid, actions_.NewNonce(), paths, now);
}

void NetworkTestServer::ConcludeWaiting(Instant now) {
  for (const GuardId id : std::vector(awaiting_control_.begin(), awaiting_control_.end())) ConcludeIfReady(id, now);
}

void NetworkTestServer::ConcludeIfReady(GuardId id, Instant now) {
  const Guard& guard = guards_.at(id);
  const Test& test = guard.test;
  Observation seen{guard.report, test.arrivals, {.unreached = test.outside->unreached}};
  for (const wire::OutsideTarget& target : test.outside->reached) seen.outside.reached.insert(target.name);
  if (test.control) seen.arrivals.control = test.control->arrived;
  OpenPaths open = OpenPathsOf(seen);
  open.node.clear();  // only the guard knows whether the node was closed before
  if (open.empty() && test.control && !std::ranges::includes(seen.arrivals.control, seen.report.routes) &&
      now - guard.heard < kLongestWaitForControl) {
    return;
  }
  awaiting_control_.erase(id);
  if (!open.empty()) {
    KeepLeak(id, guard, open, now);
  } else if (actions_.WitnessOverruns() != test.overruns) {
    // After a flood, the control no longer shows that a probe would have been seen.
    log::Warning("the witness port got more than it could read");
    seen.arrivals.control.clear();
  }
  // A test that had no outside address to try yet could release a pod that reaches one.
  if (IsStillSettling(guard, seen) || (open.empty() && test.outside->pending)) {
    if (seen.report.released) return;
    table_.DropResult(id, now);
    return actions_.SendToGuard(id, wire::Decision{.why = "the network test has not passed yet"});
  }
  table_.SetResult(id, std::move(seen), test.interval, test.began, now);
}

bool NetworkTestServer::IsStillSettling(const Guard& guard, const Observation& seen) const {
  if (seen.report.released || Duration(seen.report.held_ms) >= kSettlingTime) return false;
  OpenPaths open = OpenPathsOf(seen);
  if (!instructions_.required.contains(check::kNodeAccess)) open.node.clear();
  return open.empty() ? !IsConclusive(seen) : !guard.workload_started;
}

void NetworkTestServer::OnOperatorMessage(const wire::Message& message, Instant now) {
  if (const auto* answer = std::get_if<wire::RowAnswer>(&message)) table_.Apply(*answer, now);
  if (const auto* breached = std::get_if<wire::BreachedPods>(&message)) table_.Apply(*breached);
}

void NetworkTestServer::OnTick(Instant now) {
  ConcludeWaiting(now);
  table_.Flush(now);
  if (now - last_sweep_ >= kLongestTest) CloseSilentGuards(now);
}

void NetworkTestServer::CloseSilentGuards(Instant now) {
  last_sweep_ = now;
  std::vector<GuardId> silent;
  for (const auto& [id, guard] : guards_) {
    if (now - guard.heard > kLongestTest + guard.test.interval) silent.push_back(id);
  }
  for (const GuardId id : silent) {
    actions_.CloseGuard(id);
    OnGuardGone(id);
  }
}

}  // namespace proofbox::supervisor
