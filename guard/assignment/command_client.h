#pragma once

#include "guard/assignment/follower.h"
#include "lib/wire/runner_channel.h"

namespace proofbox::guard {

// Has the pod's runner run the Sandbox's `command`, and gives the follower its end. It must last as long as the loop
// runs.
class CommandClient {
 public:
  CommandClient(io::Loop& loop, AssignmentFollower& follower, std::vector<std::string> command);

 private:
  void Connect();
  void ReadNext(const wire::runner::ChannelPtr& runner);
  void Handle(const wire::runner::ChannelPtr& runner, const wire::runner::Message& message);
  void Retry(const std::string& why);

  io::Loop& loop_;
  AssignmentFollower& follower_;
  const std::vector<std::string> command_;
  io::Timer retry_;
  int failures_ = 0;
  bool started_ = false;  // the runner has said so on this connection
};

}  // namespace proofbox::guard
