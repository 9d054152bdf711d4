#pragma once

#include "lib/base/result.h"
#include "operator/settings.h"

namespace proofbox {

// Serves the webhook and metrics, and reconciles while it holds the lease. Returns on SIGTERM.
Result<> RunOperator(const Settings& settings);

}  // namespace proofbox
