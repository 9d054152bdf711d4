#pragma once

#include <string>
#include <vector>

#include "lib/base/clock.h"
#include "lib/base/system.h"

namespace proofbox::guard {

inline constexpr Duration kPauseBeforeRestart = 100ms;  // of a runner that was killed

struct ServeOptions {
  std::string tool;
  bool follows_init = false;  // `guard init` keeps the runner, and this only waits until the files are back
  // The template's own postStart hook, whose place this takes.
  unsigned hook_sleep_seconds = 0;
  std::vector<std::string> hook_command;
};

// The runner itself, in a new child.
int RunRunner(Descriptor listener, const std::string& tool);

// `guard serve`: starts the runner in the background, and then becomes the template's hook. Gives that hook's exit
// status.
int StartRunner(const ServeOptions& options);

// `guard idle`: reaps orphans until SIGTERM.
[[noreturn]] void Idle();

}  // namespace proofbox::guard
