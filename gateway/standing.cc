#include "gateway/standing.h"

#include "lib/api/reasons.h"

namespace proofbox::gateway {
namespace {

using State = SandboxState;

std::string MessageOf(const Sandbox& sandbox, const char* type) {
  const Condition* condition = FindCondition(sandbox.status.conditions, type);
  return condition != nullptr ? condition->cause->message : "The operator has not seen it yet.";
}

Account OnItsWay(const Sandbox& sandbox) {
  const Condition* ready = FindCondition(sandbox.status.conditions, kReady);
  const bool is_stuck =
      ready != nullptr && ready->observed_generation >= sandbox.meta.generation && NeedsAPerson(ready->cause->reason);
  return {is_stuck ? Standing::kWithheld : Standing::kOnItsWay, "not running. " + MessageOf(sandbox, kReady)};
}

// Of one whose pod should be at work.
Account AccountOfPod(const Sandbox& sandbox) {
  const SandboxStatus& status = sandbox.status;
  const Condition* contained = FindCondition(status.conditions, kContained);
  if (contained != nullptr && contained->status == Truth::kFalse)
    return {Standing::kWithheld, "not Contained. " + contained->cause->message};
  // A resumed Sandbox's new pod must first get its files and its own rules.
  const bool is_resuming = status.awaits_restore() || HasReason(status.conditions, kReady, reason::kApplying) ||
                           HasReason(status.conditions, kReady, reason::kPullingImage);
  if (!IsTrue(status.conditions, kContained) || status.pod_ips.empty() || !status.ready_at || is_resuming)
    return OnItsWay(sandbox);
  return {Standing::kServing, "running."};
}

// Its guard is down then, and every connection into the pod has gone without a word.
bool HasPodDied(const SandboxStatus& before, const SandboxStatus& now) {
  const bool has_failed = HasReason(now.conditions, kReady, reason::kOutOfMemory) ||
                          HasReason(now.conditions, kReady, reason::kContainerFailing) ||
                          now.restarts.count > before.restarts.count;
  return now.pod_uid != before.pod_uid || now.pod_ips != before.pod_ips ||
         (has_failed && !IsTrue(now.conditions, kContained));
}

}  // namespace

bool NeedsAPerson(const std::string& why) {
  constexpr std::array kReasons = {
      reason::kInvalidSpec,       reason::kExceedsPolicy,        reason::kPoolNotFound,  reason::kPolicyNotFound,
      reason::kPolicyNotAccepted, reason::kRuntimeClassNotFound, reason::kQuotaExceeded, reason::kPodSecurityRefused,
      reason::kPodRefused,        reason::kSecretNotReadable,    reason::kSecretInvalid, reason::kSaveFailed,
      reason::kFreezeFailed};
  return std::ranges::count(kReasons, why) > 0;
}

Account AccountOf(const ServedSandbox& sandbox) {
  if (sandbox.is_gone()) return {Standing::kDeleted, "gone."};
  // One that has never been Ready is held back by the gateway itself, until its Secrets exist.
  const bool wants_pause = sandbox.mode != OperatingMode::kRunning && sandbox.status.ready_at;
  const auto unless_paused = [wants_pause](const Account& otherwise) {
    return wants_pause ? Account{Standing::kPaused, "paused. `connect` resumes it."} : otherwise;
  };
  switch (sandbox.status.state) {
    case State::kRunning:
      return unless_paused(AccountOfPod(sandbox));
    case State::kPending:
    case State::kFreezing:
    case State::kFrozen:
    case State::kSaving:
    case State::kSuspending:
    case State::kSuspended:
    case State::kReplacing:
      return unless_paused(OnItsWay(sandbox));
    case State::kFinished:
      // The pod of a `command` stays, for its files.
      if (!sandbox.status.pod_ips.empty()) return unless_paused(AccountOfPod(sandbox));
      if (sandbox.has_command()) return {Standing::kWithheld, "finished. " + MessageOf(sandbox, kFinished)};
      return {Standing::kStopped, Cat("paused. ", MessageOf(sandbox, kFinished), " `connect` gives it a new pod.")};
    case State::kBreached:
      return {Standing::kWithheld, "not Contained. " + MessageOf(sandbox, kReady)};
    case State::kExpired:
      break;
  }
  return {Standing::kDeleted, "gone."};
}

bool IsShownAsPaused(const ServedSandbox& sandbox) {
  const Standing standing = AccountOf(sandbox).standing;
  return standing != Standing::kServing && standing != Standing::kOnItsWay;
}

Refusal SandboxNotFound(const RefusalKind& kind, std::string_view id) {
  return Refusal(kind, "The sandbox ", Quote(id), " was not found");
}

Refusal RefusalFor(const ServedSandbox& sandbox) {
  const auto [standing, why] = AccountOf(sandbox);
  if (standing == Standing::kDeleted) return SandboxNotFound(kGone, sandbox.id);
  return Refusal(standing == Standing::kOnItsWay ? kInterrupted : kWrongState, "Sandbox ", sandbox.id, " is ", why);
}

std::optional<Refusal> WhyCallsEnd(const ServedSandbox& admitted, const ServedSandbox* now) {
  if (now == nullptr) return SandboxNotFound(kGone, admitted.id);
  if (now->meta.version <= admitted.meta.version) return std::nullopt;
  if (now->meta.uid != admitted.meta.uid) return SandboxNotFound(kGone, admitted.id);
  if (IsShownAsPaused(*now)) return RefusalFor(*now);
  // Doubt alone does not end a call: a pod is tested again after many ordinary events.
  if (!HasPodDied(admitted.status, now->status)) return std::nullopt;
  const Restarts& restarts = now->status.restarts;
  const bool has_restarted = restarts.count > admitted.status.restarts.count && *restarts.last;
  return Refusal(kInterrupted, "Sandbox ", now->id, " has lost its processes. ",
                 has_restarted ? (*restarts.last)->message : MessageOf(*now, kReady));
}

}  // namespace proofbox::gateway
