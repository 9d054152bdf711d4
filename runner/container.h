#pragma once

#include <atomic>
#include <set>

#include "lib/base/clock.h"
#include "lib/wire/runner_messages.h"

namespace proofbox::guard {

// Proofbox's own short-lived processes, which are neither frozen nor counted as activity. It is in memory that the
// first process shares with the runner.
struct OwnProcesses {
  std::atomic<int> started, archiver;
  std::atomic<Instant> killed_for_memory_at;
  std::atomic<bool> has_had_start_command;

  // The first call must come before the runner is forked.
  static OwnProcesses& Get();
};

// All the processes that the runner can see, whoever started them.
class Container {
 public:
  // Gives how many still run. Linux lets no one inside a container stop its first process, and gVisor does.
  int Freeze();
  // Only those that Freeze stopped, so that a shell's stopped job stays so.
  void Thaw();

  wire::runner::Activity Measure();

 private:
  std::set<int> stopped_;
};

}  // namespace proofbox::guard
