#pragma once

#include <string>

#include "lib/base/json.h"

// What a Kubernetes NetworkPolicy's spec means for the sandbox pods that it selects.
namespace proofbox::policy {

bool AllowsEgress(const Json& spec);

// If all of its egress is to some ports of one policy's supervisors, that policy's label. Otherwise empty.
std::string OnlyToSupervisorsOf(const Json& spec);

}  // namespace proofbox::policy
