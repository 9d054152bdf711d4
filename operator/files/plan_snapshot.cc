#include "operator/files/plan_snapshot.h"

#include "lib/api/reasons.h"
#include "operator/files/backup_record.h"
#include "operator/files/plan_files.h"

namespace proofbox {
namespace {

constexpr int kMostTriesOfSnapshot = 3;

// Gives why it has no files yet, or else puts them in the plan.
Cause Take(const Sandbox& sandbox, const Pod* pod, const OperationResultPtr& last_operation, SnapshotPlan& plan) {
  const SandboxStatus& status = sandbox.status;
  Cause waiting{reason::kSaving, "The Sandbox's workspace is being saved."};
  const bool pod_has_files = pod != nullptr && pod->has_files() && !status.released_at.empty() &&
                             !status.awaits_restore() && !status.has_last_files();
  // The Sandbox's own status has yet to say what is left of a pod that has ended.
  if (!pod_has_files && (status.files == FilesState::kLive || status.files == FilesState::kCollecting)) return waiting;
  if (!pod_has_files) {
    // An archive is never changed, so the two can share it.
    plan.status.workspace = status.workspace;
    if (status.state == SandboxState::kPending) return {reason::kNoPod, "It waits for the Sandbox's pod to start."};
    return {reason::kNothingToSave, "The Sandbox has neither a running pod nor a saved workspace."};
  }
  // The Sandbox's own save comes first then, and will do.
  if (HasUnsavedFiles(sandbox, status) && (IsEnding(*pod) || status.state == SandboxState::kBreached)) {
    return HasReason(status.conditions, kSaved, reason::kSaveFailed) ? *FindCondition(status.conditions, kSaved)->cause
                                                                     : waiting;
  }
  PodOperation save{.kind = PodOperation::Kind::kSave,
                    .pod_uid = pod->meta.uid,
                    .occasion = PodOperation::Occasion::kSnapshot,
                    .round = plan.status.failed_saves};
  const bool has_failed = Failed(last_operation, save);
  // Each try freezes the Sandbox, unless the store is down.
  if (has_failed && !last_operation->store_is_down) save.round = ++plan.status.failed_saves;
  if (plan.status.failed_saves < kMostTriesOfSnapshot) plan.operation = save;
  if (!has_failed || (plan.operation && !last_operation->store_is_down)) return waiting;
  Cause failure = SaveFailed(last_operation->error);
  if (!plan.operation) failure.message += " It is not tried again. Delete the snapshot, and take another.";
  return failure;
}

}  // namespace

SnapshotPlan PlanSnapshot(const SandboxSnapshot& snapshot, const Sandbox* sandbox, const Pod* pod,
                          const OperationResultPtr& last_operation, TimePoint now) {
  SnapshotPlan plan{snapshot.status};
  if (snapshot.status.failed_saves >= kMostTriesOfSnapshot) return plan;
  std::optional<SavedWorkspace>& workspace = plan.status.workspace;
  if (!workspace && last_operation && last_operation->error.empty()) workspace = last_operation->saved;
  Cause cause{reason::kSandboxNotFound,
              Cat("Sandbox ", Quote(snapshot.sandbox_ref), " does not exist in this namespace.")};
  if (snapshot.has_foreign_record) {
    cause = ForeignRecord();
  } else if (!workspace && sandbox != nullptr) {
    cause = Take(*sandbox, pod, last_operation, plan);
  }
  if (workspace) {
    workspace->pod_uid.clear();
    workspace->is_final = false;
  }
  SetCondition(plan.status.conditions,
               {kReady, workspace ? Truth::kTrue : Truth::kFalse, workspace ? WorkspaceSaved(*workspace) : cause,
                std::chrono::floor<std::chrono::seconds>(now), snapshot.meta.generation});
  return plan;
}

}  // namespace proofbox
