#pragma once

#include <deque>

#include "guard/verification.h"
#include "tests/simulation/api_server.h"
#include "tests/simulation/verification/supervisor.h"

namespace proofbox::simulation {

// Which way out the node's network plugin leaves open.
enum class Gap { kNone, kWitness, kWitnessOneWay, kDns, kNode, kOutside };

// One sandbox pod: the real Verification, the kubelet that restarts it, and a record of the leaks that were seen.
class SimulatedPod : guard::Verification::Actions {
 public:
  SimulatedPod(Network& network, ApiServer& api, std::deque<SimulatedSupervisor>& supervisors, const Gap& gap,
               const Json& pod);

  void RestartGuard();
  void End();
  // A leak that this replica alone knew of goes with it, and nothing could keep that.
  void OnSupervisorStopped(int index) { seen_by_supervisors_.erase(index); }

  const std::string& name() const { return name_; }
  bool leak_was_seen() const { return seen_by_guard_ || !seen_by_supervisors_.empty(); }
  bool was_ever_open() const { return was_ever_open_; }
  bool relay_open() const { return relay_open_; }

 private:
  void StartGuard();
  void StopGuard();
  void SetStatus(bool gate_open);
  // Runs a step of the guard that is running now, if it still is by then.
  std::function<void()> OnThisGuard(const std::function<void()>& step);
  void SetTimer();
  void SendNonce(const wire::ProbePlan& plan, const std::string& nonce);
  guard::NetworkFindings TryForbidden(const wire::ProbePlan& plan);

  void Connect(Duration timeout) override;
  void Disconnect() override;
  void Send(const wire::Message& message) override;
  void StartProbes(const wire::ProbePlan& plan) override;
  Result<> Follow(const wire::Instructions& /*instructions*/, GuardReport& /*report*/) override { return {}; }
  std::vector<CheckResult> RunChecks(const CheckNames& /*required*/) override { return {}; }
  void Release() override;
  void CutOff(const std::string& /*why*/) override { relay_open_ = false; }
  void Save(const guard::SavedState& state) override;
  void ExitWith(const wire::LeakNotice& notice) override;

  struct Connection {
    SimulatedSupervisor* supervisor;
    supervisor::GuardId id;
  };

  Network& network_;
  ApiServer& api_;
  std::deque<SimulatedSupervisor>& supervisors_;
  const Gap& gap_;
  const std::string name_, uid_;
  std::optional<guard::Verification> guard_;
  guard::SavedState disk_;
  std::optional<Connection> connection_;
  Json last_state_ = Json::object();
  int guards_ = 0, connections_ = 0, timers_ = 0;
  bool ended_ = false, workload_running_ = false, relay_open_ = false;
  bool seen_by_guard_ = false, was_ever_open_ = false;
  std::set<int> seen_by_supervisors_;
};

}  // namespace proofbox::simulation
