#pragma once

#include <deque>

#include "guard/assignment/follower.h"
#include "supervisor/assignment_relay.h"
#include "supervisor/proxy/own_rules.h"

// The supervisors and guards that assignments go to. Each runs its real state machine.
namespace proofbox::simulation {

// Two queues that are lost together.
struct Connection {
  std::deque<wire::Message> inward, outward;  // toward the sandbox, and away from it
};
using ConnectionPtr = std::shared_ptr<Connection>;

class AssignedSupervisor : supervisor::AssignmentRelay::Actions {
 public:
  // The proxy has a thread of its own, so it takes each assignment a while after the relay.
  bool StepProxy();
  bool ReadFromOperator();
  void ReadFromGuard(const std::string& pod, const wire::Message& message);
  void AcceptOperator(ConnectionPtr link);
  void AcceptGuard(const std::string& pod, ConnectionPtr channel);

  bool IsLinkedBy(const ConnectionPtr& link) const { return link && link == link_; }
  bool Serves(const std::string& pod, const ConnectionPtr& channel) const;
  const supervisor::OwnRulesByPod& own_rules() const { return own_rules_; }

  std::set<std::string> sessions;  // the pods that have a connection open to its proxy

 private:
  void Enforce(const wire::Assignment& assignment) override { for_proxy_.push_back(assignment); }
  void SendToGuardOf(const std::string& pod, const wire::GuardAssignment& assignment) override;
  bool SendToOperator(const wire::Message& message) override;

  supervisor::AssignmentRelay relay_{*this};
  supervisor::OwnRulesByPod own_rules_;
  std::deque<wire::Assignment> for_proxy_;
  ConnectionPtr link_;
  std::map<std::string, ConnectionPtr> guards_;
};

// A pod's guard and its runner.
class AssignedPod : guard::AssignmentFollower::Actions {
 public:
  static constexpr int kExitCode = 7;

  AssignedPod(std::string uid, std::int64_t first_sequence, std::function<void()> close_connections);

  void RestartGuard();
  void RestartRunner();
  bool ReadFromSupervisor();
  // Tries again what failed, or takes the command one step nearer its end.
  bool StepOnItsOwn();

  const std::string& uid() const { return uid_; }
  std::int64_t required_sequence() const { return required_sequence_; }
  int command_starts() const { return command_starts_; }

  ConnectionPtr channel;
  std::size_t supervisor = 0;  // at that channel's other end
  bool disk_is_full = false;
  std::string started_image;  // by the kubelet, of a one-pass pod

 private:
  void Tell(const wire::AssignmentFollowed& followed) override;
  Result<> Save(const guard::AssignedState& state) override;
  Result<> SetEnvironment(const StringMap& /*env*/) override { return {}; }
  void RequireSequence(std::int64_t sequence) override { required_sequence_ = sequence; }
  void CloseConnections() override { close_connections_(); }
  void RetryLater() override { wants_retry_ = true; }
  void RunCommand(const std::vector<std::string>& /*command*/) override { wants_command_ = true; }
  void KeepStartCommand(const std::vector<std::string>& /*command*/) override {}

  const std::string uid_;
  const std::function<void()> close_connections_;
  guard::AssignedState disk_;
  std::unique_ptr<guard::AssignmentFollower> follower_;
  std::int64_t required_sequence_ = 0;
  std::string greeted_image_;
  bool wants_retry_ = false, wants_command_ = false, attached_ = false;
  int runner_instance_ = 0, command_starts_ = 0;
  bool runner_has_command_ = false;
};

}  // namespace proofbox::simulation
