#include "operator/sandbox/plan_state.h"

#include "lib/api/reasons.h"
#include "operator/files/plan_files.h"
#include "operator/model/pod_state.h"
#include "operator/sandbox/expiry.h"
#include "operator/sandbox/lifecycle.h"
#include "operator/sandbox/plan_assignment.h"

namespace proofbox {
namespace {

using State = SandboxState;

class StatePlanner {
 public:
  StatePlanner(const Sandbox& sandbox, const Pod* pod, const PodFacts& facts)
      : sandbox_(sandbox), pod_(pod), facts_(facts), step_{.status = sandbox.status} {}

  StateStep Plan() && {
    const Conditions& was = sandbox_.status.conditions;
    if (IsTrue(was, kFinished)) step_.end = *FindCondition(was, kFinished)->cause;
    if (const Condition* ready = FindCondition(was, kReady); ready != nullptr && status_.state == State::kReplacing)
      step_.replacement = *ready->cause;
    if (pod_ != nullptr) Describe(*pod_);
    RecordWorkspace(sandbox_, facts_, status_);
    if (pod_ != nullptr && IsUsable(*pod_) && !step_.not_in_force && !status_.awaits_restore() && !status_.ready_at)
      status_.ready_at = Now();
    step_.time_is_up = IsTimeUp();
    const auto own_expiry = OwnExpiryOf(sandbox_, status_);
    step_.keeps_files = !step_.time_is_up || !own_expiry || *own_expiry > facts_.now;
    NoteFateOfFiles();

    while (const auto next = NextState(status_.state, std::bind_front(&StatePlanner::Holds, this))) {
      Enter(*next);
      if (*next == State::kReplacing) break;  // the stored status must say so before another pod can come
    }
    if (status_.state == State::kPending && pod_ == nullptr) ForgetPod();
    return std::move(step_);
  }

 private:
  TimePoint Now() const { return std::chrono::floor<std::chrono::seconds>(facts_.now); }

  void Describe(const Pod& pod) {
    step_.not_in_force = WhyNotInForce(sandbox_, pod, facts_.assignment);
    status_.pod_name = pod.meta.key.name;
    status_.pod_uid = pod.meta.uid;
    status_.pod_ips = pod.ips;
    status_.node_name = pod.node;
    // One from before the pod was this Sandbox's cost its user nothing.
    if (sandbox_.status.pod_uid == pod.meta.uid && pod.restarts.count > status_.restarts.count)
      step_.new_restart = *pod.restarts.last;
    if (sandbox_.status.pod_uid != pod.meta.uid || step_.new_restart) status_.restarts = pod.restarts;
    status_.policy_name = pod.policy_name;
    status_.launch = pod.launch;
    status_.layout = pod.layout;
    status_.layout_reason = pod.layout_reason;
    status_.kept_files = pod.kept_image.empty() ? FileScope::kVolumesOnly : FileScope::kAll;
    // The kubelet forgets them while a container waits to be restarted.
    const bool knew_digests = sandbox_.status.pod_uid == pod.meta.uid && status_.evidence && pod.image_digests.empty();
    const SharedText digests = knew_digests ? status_.evidence->image_digests() : pod.image_digests;
    status_.evidence = pod.verdict ? std::optional(pod.verdict->evidence.WithImageDigests(digests)) : std::nullopt;
    // A pod that is on its way out may take its claims with it.
    if (!pod.meta.deleting) status_.volume_claims.insert(pod.pvc_names->begin(), pod.pvc_names->end());
    if (!pod.released()) return;
    if (status_.released_at.empty())
      status_.released_at = pod.has_passed() ? pod.verdict->released_at : FormatTime(facts_.now);
    status_.contained_throughout =
        WorseOf(status_.contained_throughout, pod.verdict ? pod.verdict->throughout : Truth::kUnknown);
    if (status_.pool_spec.empty() && facts_.blueprint && pod.revision == facts_.blueprint->revision)
      status_.pool_spec = facts_.blueprint->pool_spec;
  }

  // Once it has expired, a longer ttl does not undo that.
  bool IsTimeUp() {
    if (status_.state == State::kExpired) return true;
    const policy::Boundary* limit = facts_.bounds.OnTtl();
    status_.expires_at = ExpiryOf(sandbox_, status_, limit != nullptr ? limit->max_ttl : std::nullopt);
    LimitByFinish(sandbox_, sandbox_.status, status_.expires_at);
    return status_.expires_at && status_.expires_at <= facts_.now;
  }

  void NoteFateOfFiles() {
    if (status_.workspace && status_.has_last_files()) step_.saved = WorkspaceSaved(*status_.workspace);
    status_.files = step_.keeps_files ? NextStateOfFiles(sandbox_, status_, pod_, facts_.last_operation) : std::nullopt;
    if (status_.files != FilesState::kLost || status_.released_at.empty()) return;
    step_.saved = WorkspaceLost(status_);
    if (*status_.last_loss && (*status_.last_loss)->pod_uid == status_.pod_uid) return;
    status_.last_loss = {LossOfFiles{status_.pod_uid, Now(), step_.saved->message}};
    step_.new_loss_of_files = step_.saved;
  }

  // Until the store has answered, the status must go on naming the pod.
  bool ArePodsGone() const { return facts_.pods.empty() && status_.files != FilesState::kCollecting; }

  bool HasLostVolumes() const { return pod_ != nullptr && pod_->has_lost_volumes(); }

  bool IsPodLost() const { return pod_ == nullptr || pod_->meta.deleting || pod_->eviction || HasLostVolumes(); }

  bool IsPodOver() const { return pod_ == nullptr || IsPodLost() || pod_->phase != Phase::kActive; }

  Cause Loss() const {
    const std::string& name = status_.pod_name;
    if (HasLostVolumes())
      return {reason::kPodLost,
              Cat("Pod ", name, " was started again with empty volumes, as when its virtual machine ends.")};
    if (pod_ != nullptr && pod_->eviction)
      return {reason::kEvicted, Cat("Pod ", name, " was evicted: ", *pod_->eviction)};
    return {reason::kPodLost, Cat("Pod ", name, " was deleted after its workload had started.")};
  }

  bool IsReplaceable() const {
    if (step_.end || !status_.command_pod_uid.empty()) return false;
    if (status_.awaits_restore()) return true;  // it never had the user's files
    // Whoever froze it expects to find it again.
    const bool is_kept_paused =
        sandbox_.mode == OperatingMode::kFrozen && (pod_ != nullptr || status_.has_last_files());
    // Volumes are lost when the kubelet starts a pod again, which it does only if the template wants it kept running.
    const bool is_wanted = is_kept_paused || !status_.volume_claims.empty() || HasLostVolumes();
    return !sandbox_.has_command() && sandbox_.recreate.value_or(is_wanted);
  }

  // A pod that stays is thawed first.
  bool HasEnded() const {
    if (IsPodOver()) return true;
    return status_.state == State::kRunning &&
           (step_.end || (sandbox_.has_command() && facts_.assignment.command_result));
  }

  bool Holds(Trigger trigger) const {
    const bool is_freezable = pod_ != nullptr && !HasEnded() && !status_.awaits_restore() && pod_->workload_started;
    const bool has_followed = pod_ != nullptr && Succeeded(facts_.last_operation, FreezeOperation(sandbox_, *pod_));
    switch (trigger) {
      case Trigger::kBreach:
        return pod_ != nullptr && pod_->verdict && pod_->verdict->breach == OnBreach::kStop;
      case Trigger::kTimeIsUp:
        return step_.time_is_up;
      case Trigger::kPodReleased:
        return !status_.released_at.empty();
      case Trigger::kCommandHasRun:
        return !status_.command_pod_uid.empty();
      case Trigger::kWantsSuspension:
        return sandbox_.suspended();
      case Trigger::kWantsSuspensionSinceBreach:
        return sandbox_.suspended() && sandbox_.meta.generation > status_.breached_generation && ArePodsGone() &&
               !step_.time_is_up;
      case Trigger::kWantsPod:
        return !sandbox_.suspended();
      case Trigger::kWantsFreeze:
        return sandbox_.mode == OperatingMode::kFrozen && (is_freezable || status_.state == State::kSaving);
      case Trigger::kFrozeAsWanted:
        return sandbox_.mode == OperatingMode::kFrozen && has_followed;
      case Trigger::kThawedAsWanted:
        return sandbox_.mode == OperatingMode::kRunning && has_followed;
      case Trigger::kSafeToSuspend:
        return sandbox_.suspended() && (!HasUnsavedFiles(sandbox_, status_) || IsPodOver());
      case Trigger::kPodLostButReplaceable:
        return IsPodLost() && IsReplaceable();
      case Trigger::kEnded:
        return !sandbox_.suspended() && HasEnded();
      case Trigger::kPodsGone:
        return ArePodsGone();
      case Trigger::kHasPod:
        return !facts_.pods.empty();
    }
    return false;
  }

  void Enter(State state) {
    const State left = std::exchange(status_.state, state);
    // A checkpoint from this time on has all that the Sandbox has written.
    const bool has_checkpoint =
        facts_.last_operation && facts_.last_operation->saved && !facts_.last_operation->is_stale;
    if (state == State::kFrozen && !status_.frozen_at)
      status_.frozen_at = has_checkpoint ? facts_.last_operation->saved->saved_at : Now();
    if (state == State::kRunning) status_.frozen_at.reset();
    if (state == State::kBreached) status_.breached_generation = sandbox_.meta.generation;
    if (state == State::kFinished && !step_.end) step_.end = FindEnd();
    const bool has_lost_pod = state == State::kFinished && left != State::kPending && IsPodLost();
    if (has_lost_pod || state == State::kReplacing) step_.new_loss = Loss();
    if (state == State::kReplacing) {
      step_.replacement = {reason::kReplacing, Loss().message + " A new pod gets its volumes and its saved workspace."};
    }
    if (state == State::kPending && left == State::kReplacing) ++status_.pod_replacements;
    if (state == State::kPending || state == State::kSuspended) ForgetPod();
  }

  Cause FindEnd() {
    if (status_.released_at.empty()) return CommandInterrupted("its pod was deleted");
    if (IsPodLost()) return {Loss().reason, Loss().message + " The condition Saved says what became of its files."};
    const auto& result = facts_.assignment.command_result;
    if (sandbox_.has_command() && !result) return CommandInterrupted("its pod has ended");
    status_.exit_code = sandbox_.has_command() ? result->exit_code : pod_->exit_code;
    return sandbox_.has_command() ? EndOfCommand(*result) : pod_->problem->value_or(Cause{reason::kPodFailed});
  }

  void ForgetPod() {
    const SandboxStatus before = status_;
    status_ = {.state = before.state,
               .conditions = before.conditions,
               .ready_at = before.ready_at,
               .expires_at = before.expires_at,
               .command_pod_uid = before.command_pod_uid,
               .volume_claims = before.volume_claims,
               .service_fqdn = before.service_fqdn,
               .pod_replacements = before.pod_replacements,
               .contained_throughout = before.contained_throughout,
               .workspace = before.workspace,
               .files = before.files == FilesState::kNeedsRestore ? FilesState::kSaved : before.files,
               .kept_files = before.kept_files,
               .last_loss = before.last_loss,
               .pool_spec = before.pool_spec};
    if (before.command_pod_uid.empty()) return step_.end.reset();
    // No other pod may run the command.
    status_.exit_code = before.exit_code;
    if (!step_.end) step_.end = CommandInterrupted("its pod was deleted");
  }

  const Sandbox& sandbox_;
  const Pod* const pod_;
  const PodFacts& facts_;
  StateStep step_;
  SandboxStatus& status_ = step_.status;
};

}  // namespace

StateStep PlanState(const Sandbox& sandbox, const Pod* pod, const PodFacts& facts) {
  return StatePlanner(sandbox, pod, facts).Plan();
}

PodOperation FreezeOperation(const Sandbox& sandbox, const Pod& pod) {
  const bool frozen = sandbox.mode == OperatingMode::kFrozen;
  return {frozen ? PodOperation::Kind::kFreeze : PodOperation::Kind::kThaw, pod.meta.uid, PodOperation::Occasion::kSpec,
          sandbox.meta.generation};
}

}  // namespace proofbox
