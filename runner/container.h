#pragma once

#include <set>

#include "lib/wire/runner_messages.h"

namespace proofbox::guard {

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
  int probes_ = 0;
};

}  // namespace proofbox::guard
