#pragma once

#include <sys/types.h>

#include <optional>

namespace proofbox::guard {

struct CallFilter {
  bool allow_tcp_and_udp = false;
  bool deny_truncate = false;   // by name, for a Landlock that does not see it
  std::optional<pid_t> keeper;  // a process that must not be stopped
};

// Takes away the network, and the system calls that lead out of a tool's other restrictions. Calls of another ABI
// fail whatever they are. Throws.
void LoadCallFilter(const CallFilter& filter);

}  // namespace proofbox::guard
