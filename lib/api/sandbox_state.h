#pragma once

#include "lib/api/conditions.h"

// GCC takes a scoped enumerator for the shadow of a condition's name (bug 55776).
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"

namespace proofbox {

enum class OperatingMode { kRunning, kFrozen, kSuspended };
template <>
inline constexpr auto kNames<OperatingMode> = std::to_array<std::string_view>({"Running", "Frozen", "Suspended"});

// Where a Sandbox is in its life. operator/sandbox/lifecycle.cc has the transitions.
enum class SandboxState {
  kPending,     // no pod of its has been released
  kRunning,     // though perhaps not Ready
  kFreezing,    // its guard may have stopped the processes
  kFrozen,      // its guard has
  kSaving,      // it is to be suspended, and its pod stays until the workspace is safe
  kSuspending,  // its pod is being deleted
  kSuspended,
  kReplacing,  // its pod was lost, and the next comes once that is gone
  kFinished,
  kBreached,
  kExpired,
};
template <>
inline constexpr auto kNames<SandboxState> = std::to_array<std::string_view>({"Pending", "Running", "Freezing",
                                                                              "Frozen", "Saving", "Suspending",
                                                                              "Suspended", "Replacing", "Finished",
                                                                              "Breached", "Expired"});

// For a status from a version that stored no state.
SandboxState StateFromConditions(const Conditions& conditions, bool has_released_pod);

}  // namespace proofbox

#pragma GCC diagnostic pop
