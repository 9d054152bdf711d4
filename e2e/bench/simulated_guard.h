#pragma once

#include "guard/assignment/follower.h"
#include "guard/verification_runner.h"

namespace proofbox::fleet {

// The guard's own state machine against a real supervisor, as in a pod whose NetworkPolicy holds: it sends the probes
// that must arrive, and no others.
class SimulatedGuard : public guard::VerificationRunner,
                       guard::AssignmentFollower::Actions,
                       public std::enable_shared_from_this<SimulatedGuard> {
 public:
  SimulatedGuard(io::SocketReserve& sockets, Identity identity, const GuardReport& report,
                 const std::string& node_address, io::Callback on_release);

 private:
  void StartProbes(const wire::ProbePlan& plan) override;
  Result<> Follow(const wire::Instructions& /*instructions*/, GuardReport& /*report*/) override { return {}; }
  std::vector<CheckResult> RunChecks(const CheckNames& /*required*/) override { return {}; }
  void Release() override;
  void CutOff(const std::string& /*why*/) override {}
  void Save(const guard::SavedState& /*state*/) override {}
  void ExitWith(const wire::LeakNotice& /*notice*/) override {}

  void OnAssignment(const wire::GuardAssignment& assignment) override { follower_.OnAssignment(assignment); }
  void Tell(const wire::AssignmentFollowed& followed) override { Answer(followed); }
  Result<> Save(const guard::AssignedState& /*state*/) override { return {}; }
  Result<> SetEnvironment(const StringMap& /*env*/) override { return {}; }
  void RequireSequence(std::int64_t /*sequence*/) override {}
  void CloseConnections() override {}
  void RetryLater() override {}
  void RunCommand(const std::vector<std::string>& /*command*/) override {}
  void KeepStartCommand(const std::vector<std::string>& /*command*/) override {}

  guard::AssignmentFollower follower_;
  io::SocketReserve& sockets_;
  guard::NetworkFindings findings_;
  io::Callback on_release_;
};

}  // namespace proofbox::fleet
