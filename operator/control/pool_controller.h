#pragma once

#include "operator/control/context.h"

namespace proofbox {

kube::ApiResult<kube::Recheck> ReconcilePool(const Context& context, const ObjectKey& key);

}  // namespace proofbox
