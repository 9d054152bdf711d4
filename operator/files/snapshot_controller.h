#pragma once

#include "operator/files/pod_operations.h"

namespace proofbox {

kube::ApiResult<kube::Recheck> ReconcileSnapshot(const Context& context, PodOperations& operations,
                                                 kube::WorkQueue& queue, const ObjectKey& key);

}  // namespace proofbox
