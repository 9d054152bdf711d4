#pragma once

#include "lib/api/resources.h"

namespace proofbox {

// Of the workload's containers and sidecars, by the kubelet's account.
// The kubelet counts a claim's change of image as a restart too.
Restarts ReadRestarts(const Json& pod, bool has_claimed_image = false);

}  // namespace proofbox
