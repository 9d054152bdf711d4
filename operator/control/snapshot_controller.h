#pragma once

#include "operator/control/errands.h"

namespace proofbox {

kube::ApiResult<kube::Recheck> ReconcileSnapshot(const Context& context, Errands& errands, kube::WorkQueue& queue,
                                                 const ObjectKey& key);

}  // namespace proofbox
