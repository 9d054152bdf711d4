#pragma once

#include "lib/policy/field.h"
#include "lib/policy/match/rules.h"

namespace proofbox::policy {

enum class RuleKind { kPolicyAllow, kSandboxAllow, kBoundaryAllow, kDeny };

// Leaves out each rule that cannot be read whole. A policy's allows are held to the least-privilege rules.
std::vector<Rule> ReadRules(const Field& list, RuleKind kind);

}  // namespace proofbox::policy
