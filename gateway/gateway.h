#pragma once

#include "gateway/settings.h"
#include "lib/base/result.h"

namespace proofbox::gateway {

// Serves until SIGTERM, and then lets calls finish for a while.
Result<> RunGateway(const Settings& settings);

}  // namespace proofbox::gateway
