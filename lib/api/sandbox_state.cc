#include "lib/api/sandbox_state.h"

#include "lib/api/reasons.h"

namespace proofbox {

SandboxState StateFromConditions(const Conditions& conditions, bool has_released_pod) {
  using State = SandboxState;
  if (HasReason(conditions, kReady, reason::kBreached)) return State::kBreached;
  if (HasReason(conditions, kReady, reason::kExpired)) return State::kExpired;
  if (HasReason(conditions, kSuspended, reason::kSuspending)) return State::kSuspending;
  if (IsTrue(conditions, kSuspended)) return State::kSuspended;
  if (IsTrue(conditions, kFinished)) return State::kFinished;
  if (!has_released_pod) return State::kPending;
  return HasReason(conditions, kReady, reason::kReplacing) ? State::kReplacing : State::kRunning;
}

}  // namespace proofbox
