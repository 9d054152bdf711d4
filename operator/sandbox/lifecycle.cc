#include "operator/sandbox/lifecycle.h"

namespace proofbox {
namespace {

using State = SandboxState;
using States = unsigned;

constexpr States AnyOf(auto... states) { return ((1U << static_cast<unsigned>(states)) | ...); }

struct Transition {
  States from;
  Trigger trigger;
  State to;
};

constexpr States kWithLivePod = AnyOf(State::kRunning, State::kFreezing, State::kFrozen, State::kSaving);

constexpr auto kTransitions = std::to_array<Transition>({
    {~AnyOf(State::kBreached), Trigger::kBreach, State::kBreached},
    {~AnyOf(State::kBreached, State::kExpired), Trigger::kTimeIsUp, State::kExpired},
    {AnyOf(State::kPending), Trigger::kPodReleased, State::kRunning},

    {AnyOf(State::kPending, State::kReplacing), Trigger::kWantsSuspension, State::kSuspending},
    {AnyOf(State::kRunning, State::kFreezing, State::kFrozen, State::kFinished), Trigger::kWantsSuspension,
     State::kSaving},
    {AnyOf(State::kSaving), Trigger::kSafeToSuspend, State::kSuspending},
    // It is carried through even if the user takes it back, since the delete may be on its way.
    {AnyOf(State::kSuspending), Trigger::kPodsGone, State::kSuspended},
    {AnyOf(State::kBreached), Trigger::kWantsSuspensionSinceBreach, State::kSuspended},
    {AnyOf(State::kSuspended), Trigger::kWantsPod, State::kPending},
    // A claim or a create of a former leader's can land late.
    {AnyOf(State::kSuspended), Trigger::kHasPod, State::kSuspending},

    {kWithLivePod, Trigger::kPodLostButReplaceable, State::kReplacing},
    {AnyOf(State::kReplacing), Trigger::kPodsGone, State::kPending},
    {kWithLivePod, Trigger::kEnded, State::kFinished},
    {AnyOf(State::kPending), Trigger::kCommandHasRun, State::kFinished},

    {AnyOf(State::kRunning, State::kSaving), Trigger::kWantsFreeze, State::kFreezing},
    {AnyOf(State::kFreezing), Trigger::kFrozeAsWanted, State::kFrozen},
    {AnyOf(State::kFreezing, State::kFrozen, State::kSaving), Trigger::kThawedAsWanted, State::kRunning},
});

}  // namespace

std::optional<SandboxState> NextState(SandboxState state, const std::function<bool(Trigger)>& holds) {
  for (const Transition& each : kTransitions) {
    if ((each.from & AnyOf(state)) != 0 && holds(each.trigger)) return each.to;
  }
  return std::nullopt;
}

}  // namespace proofbox
