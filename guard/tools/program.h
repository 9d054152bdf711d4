#pragma once

#include <functional>
#include <vector>

#include "lib/base/json.h"

namespace proofbox::guard {

// As timeout(1) and env(1) use them.
inline constexpr int kExitTimedOut = 124;
inline constexpr int kExitNotLaunched = 125;
inline constexpr int kExitCannotExecute = 126;
inline constexpr int kExitNotFound = 127;

// What a process is to become.
struct Program {
  std::vector<std::string> command;
  StringMap env;              // on top of the process's own
  std::function<int()> body;  // in place of a command
};

// Returns only with the body's exit status, or if the command cannot be run. It then says why, and adds `advice`.
int Become(const Program& program, const std::string& advice = "");

}  // namespace proofbox::guard
