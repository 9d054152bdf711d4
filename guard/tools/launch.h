#pragma once

#include <string>
#include <vector>

namespace proofbox::guard {

// As timeout(1) and env(1) use them.
inline constexpr int kExitTimedOut = 124;
inline constexpr int kExitNotLaunched = 125;
inline constexpr int kExitCannotExecute = 126;
inline constexpr int kExitNotFound = 127;

struct RunOptions {
  std::string policy_file;  // empty for the sandbox's own policy
  std::string tool;
  std::vector<std::string> command;
};

// `guard run`. Gives its exit status. It closes this process's descriptors and takes over its signals.
int RunTool(const RunOptions& options);

}  // namespace proofbox::guard
