#pragma once

#include <string>

#include "lib/base/result.h"
#include "lib/wire/guard_messages.h"

namespace proofbox::guard {

// What a guard leaves for the next, should the kubelet restart it under a running workload.
struct SavedState {
  std::string released_start;  // the kernel and addresses with which the pod was last released
  Leaks leaks;
  bool leaks_shown = false;  // in a termination message
  std::int64_t interval_ms = wire::Instructions().interval_ms;
  bool node_access_required = false;
  bool node_closed = false;  // at the last try, and required to be
  wire::ProbePlan plan_without_supervisor;

  bool operator==(const SavedState&) const = default;
};

// A default one if the file does not exist.
Result<SavedState> ReadSavedState(const std::string& file);
Result<> WriteSavedState(const std::string& file, const SavedState& state);

}  // namespace proofbox::guard
