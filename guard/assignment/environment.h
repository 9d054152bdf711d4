#pragma once

#include "lib/base/json.h"
#include "lib/base/result.h"

// A Sandbox's `env`, which the sidecar leaves in the guard's folder for commands in the workload's containers.
namespace proofbox::guard {

Result<> PublishEnvironment(const StringMap& env);
// Empty until the pod is claimed.
Result<StringMap> ReadPublishedEnvironment();

}  // namespace proofbox::guard
