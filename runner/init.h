#pragma once

#include <string>
#include <vector>

namespace proofbox::guard {

struct InitOptions {
  bool has_runner = false;
  std::string tool;          // the runner's
  bool is_released = false;  // the kubelet has held the container, and other containers have prepared it
  bool awaits_restore = false;
  std::vector<std::string> command;  // the template's. Without one, it idles until SIGTERM.
};

// `guard init`: the first process of a workload. It runs nothing until the guard says that the pod is released. It then
// gives the container its files back, keeps a runner, starts the command, passes signals on to that, and gives its exit
// status.
int RunInit(const InitOptions& options);

}  // namespace proofbox::guard
