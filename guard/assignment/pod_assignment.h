#pragma once

#include "guard/assignment/command_client.h"
#include "guard/assignment/start_command.h"
#include "guard/egress/relay.h"

namespace proofbox::guard {

// Does to the pod what its AssignmentFollower asks. It must last as long as the loop runs.
class PodAssignment : AssignmentFollower::Actions {
 public:
  using TellOperator = std::function<void(const wire::AssignmentFollowed&)>;

  // What an earlier guard of this pod left. With none, a pod that was made for a Sandbox with rules of its own starts
  // from their sequence, and any other from 0.
  static Result<AssignedState> ReadState(std::int64_t first_sequence);

  PodAssignment(io::Loop& loop, Relay& relay, std::string pod_uid, AssignedState state, TellOperator tell);

  void Follow(const wire::GuardAssignment& assignment) { follower_.OnAssignment(assignment); }
  void OnImageStarted(const std::string& image) { follower_.OnImageStarted(image); }

 private:
  void Tell(const wire::AssignmentFollowed& followed) override { tell_(followed); }
  Result<> Save(const AssignedState& state) override;
  Result<> SetEnvironment(const StringMap& env) override;
  void RequireSequence(std::int64_t sequence) override { relay_.RequireSequence(sequence); }
  void CloseConnections() override { relay_.CloseConnections(); }
  void RetryLater() override;
  void RunCommand(const std::vector<std::string>& command) override { command_.emplace(loop_, follower_, command); }
  void KeepStartCommand(const std::vector<std::string>& command) override {
    if (!start_command_) start_command_.emplace(loop_, command);
  }

  io::Loop& loop_;
  Relay& relay_;
  const TellOperator tell_;
  AssignmentFollower follower_;
  std::optional<CommandClient> command_;
  std::optional<StartCommand> start_command_;
  io::Timer retry_{loop_};
};

}  // namespace proofbox::guard
