#pragma once

#include <functional>

#include "lib/io/loop.h"
#include "runner/process_list.h"

namespace proofbox::guard {

// Kills the container's largest process just before the memory limit is reached. The kernel would otherwise end the
// whole pod under gVisor, and the whole container under cgroup v2. It must last as long as the loop runs.
class MemoryWatch {
 public:
  // Gets the process just before it is killed, and a line that says why.
  using OnKill = std::function<void(const ProcessState& victim, const std::string& line)>;
  MemoryWatch(io::Loop& loop, OnKill on_kill);

 private:
  void Look();
  void KillLargest(std::uint64_t limit);

  const OnKill on_kill_;
  io::Timer timer_;
  int dying_ = 0;  // the last victim, whose memory may not be free yet
};

}  // namespace proofbox::guard
