#pragma once

#include "lib/policy/policy.h"

namespace proofbox::policy {

// NetworkPolicy's own syntax, held to the least-privilege rules.
std::vector<IngressRule> ReadIngress(const Field& list);

}  // namespace proofbox::policy
