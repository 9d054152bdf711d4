#pragma once

#include "cli/cluster/kubectl.h"

namespace proofbox::cli {

struct PodCommand {
  std::vector<std::string> words;
  std::string container;  // empty for the pod's default
  bool tty = false;       // then it has this process's own streams
  int input = -1;         // none if -1. The caller may close its descriptor once the command has started.
  int output = -1;        // this process's own if -1
};

// Starts `kubectl exec` in the Sandbox's pod, and gives kubectl's process ID.
// The command runs by way of `guard exec`, so it has the Sandbox's env and cannot gain privileges under any runtime.
Result<int> StartInPod(const Kubectl& kubectl, const Sandbox& sandbox, const PodCommand& command);

}  // namespace proofbox::cli
