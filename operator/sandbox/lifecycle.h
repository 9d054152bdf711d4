#pragma once

#include <functional>

#include "lib/api/sandbox_state.h"

namespace proofbox {

// What can hold of a Sandbox, and so move it to another state.
enum class Trigger {
  kBreach,
  kTimeIsUp,
  kPodReleased,
  kCommandHasRun,  // so no other pod may come
  kWantsSuspension,
  kWantsSuspensionSinceBreach,
  kWantsPod,
  kWantsFreeze,
  kFrozeAsWanted,
  kThawedAsWanted,
  kSafeToSuspend,
  kPodLostButReplaceable,
  kEnded,
  kPodsGone,
  kHasPod,
};

// By the first transition from this state whose trigger holds.
std::optional<SandboxState> NextState(SandboxState state, const std::function<bool(Trigger)>& holds);

}  // namespace proofbox
