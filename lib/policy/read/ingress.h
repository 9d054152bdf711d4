#pragma once

#include "lib/policy/policy.h"

namespace proofbox::policy {

// NetworkPolicy's own syntax, held to the least-privilege rules.
std::vector<IngressRule> ReadIngress(const Field& list);

// Adds a rule for each, so that boundaries and comparisons see them.
void ReadPublicPorts(const Field& list, std::vector<IngressRule>& rules);

}  // namespace proofbox::policy
