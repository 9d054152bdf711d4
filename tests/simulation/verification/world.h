#pragma once

#include "tests/simulation/leader.h"
#include "tests/simulation/verification/pod.h"

namespace proofbox::simulation {

inline constexpr std::string_view kForgottenLeak = "a leak that was seen ended in no breach";

// One history of verification, which its seed decides. Two Sandboxes' guards, two supervisors and the operator run
// their real code, while the network plugin opens and closes, messages go astray, and each of the three restarts.
class VerificationWorld {
 public:
  VerificationWorld(int seed, bool trace, bool strips_leaks = false);

  // Throws when an invariant breaks or the end does not settle.
  Tally Run();

 private:
  struct Crash {};

  void SetUp();
  void Disturb();
  void StopSupervisor(int index, Duration time);
  void StopLeader(std::size_t index, Duration time);
  void Tick();

  void StartLeader(std::size_t index);
  void StepLeader(std::size_t index);
  void ConnectLeader(std::size_t index, SimulatedSupervisor& supervisor);
  Result<kube::Reply> Carry(const kube::Request& request);

  void ActAsKubelet();
  void OnPodChange(const Change& change);
  void CheckSettled();

  struct Link {
    SimulatedSupervisor* supervisor;
    std::uint64_t id_there;
    std::size_t leader;
  };

  Network network_;
  const bool reports_only_, two_leaders_;
  ApiServer api_;
  Gap gap_ = Gap::kNone;
  std::deque<SimulatedSupervisor> supervisors_;
  std::array<std::unique_ptr<Leader>, 2> leaders_;
  std::map<LinkId, Link> links_;              // those that their leader takes to be open
  std::map<std::string, SimulatedPod> pods_;  // by UID, with those that have ended
  std::set<std::string> breached_;            // UIDs on which a breach was stored
  std::uint64_t last_number_ = 0;
};

}  // namespace proofbox::simulation
