#pragma once

#include "lib/api/resources.h"

namespace proofbox {

// Of the workload's containers and sidecars, by the kubelet's account.
Restarts ReadRestarts(const Json& pod);

}  // namespace proofbox
