#pragma once

#include "operator/pod/pod_facts.h"

namespace proofbox {

struct SnapshotPlan {
  SnapshotStatus status;
  std::optional<PodOperation> operation;
};

// `sandbox` is the one that it names, and `pod` is that one's. Either may be null.
SnapshotPlan PlanSnapshot(const SandboxSnapshot& snapshot, const Sandbox* sandbox, const Pod* pod,
                          const OperationResultPtr& last_operation, TimePoint now);

}  // namespace proofbox
