#pragma once

#include "lib/api/resources.h"

namespace proofbox {

// Of a container's `terminated` state: by the kernel, or by the runner just ahead of it.
bool WasOutOfMemory(const Json& end);

// Of the workload's containers and sidecars, by the kubelet's account.
// The kubelet counts a claim's change of image as a restart too.
Restarts ReadRestarts(const Json& pod, bool has_claimed_image = false);

}  // namespace proofbox
