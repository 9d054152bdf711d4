#include "operator/files/snapshot_controller.h"

#include <nlohmann/json.hpp>

#include "lib/kube/proofbox_resources.h"
#include "operator/files/backup_record.h"
#include "operator/files/plan_snapshot.h"
#include "operator/sandbox/plan_sandbox.h"

namespace proofbox {

kube::ApiResult<kube::Recheck> ReconcileSnapshot(const Context& context, PodOperations& operations,
                                                 kube::WorkQueue& queue, const ObjectKey& key) {
  Cluster& cluster = context.cluster;
  const auto snapshot = cluster.snapshots.Find(key);
  if (!snapshot || snapshot->meta.deleting) {
    operations.Forget(kSandboxSnapshots, key);
    return std::nullopt;
  }
  const PodOperations::Owner owner{kSandboxSnapshots, snapshot->meta, queue};
  const OperationResultPtr last_operation = operations.LastOf(owner);
  const auto sandbox = cluster.sandboxes.Find({key.ns, snapshot->sandbox_ref});
  const PodPtr pod = sandbox ? BoundPod(*sandbox, cluster.pods.Tagged(tag::OwnedBy(sandbox->meta))) : nullptr;
  const SnapshotPlan plan = PlanSnapshot(*snapshot, sandbox.get(), pod.get(), last_operation, context.now());

  // The record follows with the reconcile that the status brings.
  const std::string record = BackupRecordOf(*snapshot, context.key);
  kube::ApiResult<> written;
  if (plan.status != snapshot->status) {
    written = context.WriteStatus(kSandboxSnapshots, cluster.snapshots.store(), snapshot->meta, ToJson(plan.status),
                                  snapshot->status.conditions, plan.status.conditions);
  } else if (!record.empty() && record != snapshot->backup_record) {
    written = context.Edit(kSandboxSnapshots, cluster.snapshots.store(), snapshot->meta,
                           {{"metadata", {{"annotations", {{annotation::kBackupRecord, record}}}}}});
  }
  return written.map([&] { return operations.Want(owner, plan.operation, sandbox.get(), pod.get(), last_operation); });
}

}  // namespace proofbox
