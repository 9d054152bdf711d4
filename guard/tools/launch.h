#pragma once

#include <string>

#include "guard/tools/program.h"

namespace proofbox::guard {

struct RunOptions {
  std::string policy_file;  // empty for the sandbox's own policy
  std::string tool;
  Program program;
};

// `guard run`. Gives its exit status. It closes this process's descriptors and takes over its signals.
int RunTool(const RunOptions& options);

}  // namespace proofbox::guard
