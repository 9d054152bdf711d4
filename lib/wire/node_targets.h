#pragma once

#include <string>
#include <vector>

#include "lib/base/ip.h"

namespace proofbox::wire {

// What `node-access` dials: the kubelet at a node's address, and the API Service that this pod's environment names.
// An address that is local, or could be a metadata service, is left out.
std::vector<Endpoint> NodeTargets(const std::string& node_address);

}  // namespace proofbox::wire
