#include "operator/files/plan_files.h"

#include "lib/api/eviction.h"
#include "lib/api/reasons.h"

namespace proofbox {
namespace {

using enum PodOperation::Kind;
using enum PodOperation::Occasion;

// A suspended pod that needs its grace period is thawed for that, and may then write again.
bool IsFinal(const OperationResult& save, const std::vector<PodPtr>& pods) {
  const PodOperation& operation = save.operation;
  if (operation.kind == kSaveAtExit || (operation.kind == kFreezeAndSave && operation.occasion == kEndOfPod))
    return true;
  const auto needs_grace = [&operation](const PodPtr& pod) {
    return pod->meta.uid == operation.pod_uid && pod->needs_grace;
  };
  return save.was_frozen && (operation.occasion == kStop || std::ranges::none_of(pods, needs_grace));
}

Cause LossOf(const std::string& pod, const SandboxStatus& status) {
  return {reason::kFilesLost,
          Cat(pod, " ended unsaved. Its files outside volume claims are lost",
              status.workspace ? ", but for those saved at " + FormatTime(status.workspace->saved_at) : "", ".")};
}

}  // namespace

bool HasUnsavedFiles(const Sandbox& sandbox, const SandboxStatus& status) {
  return !sandbox.discards_workspace && !status.released_at.empty() && !status.awaits_restore() &&
         !status.has_last_files();
}

bool HasFinalFiles(const SandboxStatus& status) {
  return status.workspace && status.has_last_files() && status.workspace->is_final;
}

bool IsEnding(const Pod& pod) { return pod.meta.deleting || pod.workload_ended || !pod.has_files(); }

PodOperation RestoreInto(const Pod& pod, const SandboxStatus& status) {
  return {.kind = kRestore, .pod_uid = pod.meta.uid, .to_restore = status.workspace.value_or(SavedWorkspace())};
}

PodOperation SaveForSuspension(const Sandbox& sandbox, const SandboxStatus& status) {
  return {kFreezeAndSave, status.pod_uid, kSuspension, sandbox.meta.generation, !status.frozen_at};
}

PodOperation SaveBeforeStop(const Sandbox& sandbox, const Pod& pod) {
  return {kFreezeAndSave, pod.meta.uid, kStop, sandbox.meta.generation};
}

// A pod that is deleted is saved at once, since its workload may use up the grace period, and again if it does not.
std::optional<PodOperation> SaveBeforeLoss(const Sandbox& sandbox, const SandboxStatus& status, const Pod& pod,
                                           TimePoint now) {
  if (!pod.has_files() || pod.ips.empty()) return std::nullopt;
  if (!HasUnsavedFiles(sandbox, status)) {
    if (status.has_last_files() && pod.meta.deleting && !HasFinalFiles(status))
      return PodOperation{kSaveAtExit, pod.meta.uid, kEndOfPod};
    return std::nullopt;
  }
  if (pod.workload_ended && !pod.meta.deleting) return PodOperation{kFreezeAndSave, pod.meta.uid, kEndOfPod, INT64_MAX};
  if (pod.meta.deleting) return PodOperation{kSave, pod.meta.uid, kEndOfPod};
  if (pod.eviction_asked_at && now - *pod.eviction_asked_at < kLongestWaitOfDrain &&
      (!status.workspace || status.workspace->saved_at < *pod.eviction_asked_at))
    return PodOperation{.kind = kSave,
                        .pod_uid = pod.meta.uid,
                        .occasion = kDrain,
                        .round = pod.eviction_asked_at->time_since_epoch() / 1s};
  return std::nullopt;
}

void RecordWorkspace(const Sandbox& sandbox, const PodFacts& facts, SandboxStatus& status) {
  if (!status.workspace && facts.snapshot) (status.workspace = facts.snapshot)->pod_uid.clear();
  if (!facts.last_operation || !facts.last_operation->error.empty()) return;
  const PodOperation& operation = facts.last_operation->operation;
  const bool is_of_its_pod = operation.pod_uid == status.pod_uid;
  if (operation.kind == kRestore && is_of_its_pod) status.workspace_pod_uid = operation.pod_uid;
  if (!operation.is_save()) return;

  const bool suspends =
      status.state == SandboxState::kSaving && sandbox.suspended() && operation == SaveForSuspension(sandbox, status);
  const bool is_last = suspends || operation.occasion == kStop || operation.occasion == kEndOfPod;
  // The store may finish the save at a pod's exit after the Sandbox has let go of that pod.
  const bool is_late = status.pod_uid.empty() && status.workspace && status.workspace->pod_uid == operation.pod_uid;
  if (!(is_last || operation.occasion == kDrain) || !(is_of_its_pod || is_late)) return;
  SavedWorkspace saved = facts.last_operation->saved;
  saved.pod_uid = is_last ? operation.pod_uid : "";
  // An outcome comes with each plan, also once its pod has gone, and only the first time counts.
  const bool is_known = status.workspace && status.workspace->pod_uid == saved.pod_uid &&
                        status.workspace->archive == saved.archive && status.workspace->saved_at == saved.saved_at;
  saved.is_final = is_known ? status.workspace->is_final : is_last && IsFinal(*facts.last_operation, facts.pods);
  status.workspace = std::move(saved);
  if (is_of_its_pod) status.workspace_pod_uid = operation.pod_uid;
}

Cause WorkspaceSaved(const SavedWorkspace& workspace) {
  const bool ran_on = !workspace.pod_uid.empty() && !workspace.is_final;
  return {reason::kSaved, Cat("Its workspace ", workspace.archive.empty() ? "had no files" : "was saved", " at ",
                              FormatTime(workspace.saved_at), ".",
                              ran_on ? " What its workload wrote after that, while it was ending, is not in it." : "")};
}

Cause WorkspaceLost(const SandboxStatus& status) { return LossOf("Pod " + status.pod_name, status); }

Cause EarlierWorkspaceLost(const SandboxStatus& status) { return LossOf("An earlier pod", status); }

Cause SaveFailed(const std::string& why) {
  return {reason::kSaveFailed, Cat("Its workspace cannot be saved: ", why, ".")};
}

}  // namespace proofbox
