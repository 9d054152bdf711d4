#pragma once

#include "lib/wire/runner_channel.h"

namespace proofbox::guard {

// Asks each runner that the pod comes to have to run the Sandbox's `startCommand`, which it does once in its
// container's life. It must last as long as the loop runs.
class StartCommand {
 public:
  StartCommand(io::Loop& loop, std::vector<std::string> command);

 private:
  void Ask();
  void AskAgainLater();

  io::Loop& loop_;
  const std::vector<std::string> command_;
  io::Timer retry_;
};

}  // namespace proofbox::guard
