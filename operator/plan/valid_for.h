#pragma once

#include <optional>
#include <vector>

#include "operator/plan/judge_pod.h"

// What a pod's evidence holds for, and when it has stopped holding.
namespace proofbox {

// In the order of their names.
std::vector<NetworkPolicyPtr> Selecting(std::vector<NetworkPolicyPtr> policies, const StringMap& labels);

// Of those policies that select the labels.
std::string DigestOfRules(const std::vector<NetworkPolicyPtr>& policies, const StringMap& labels);

StringMap ValidFor(const Exhibits& exhibits);

// Why a pod that passed can no longer be called contained, if something has changed under it. The rest of
// `validFor` cannot change without a new guard, which starts behind a closed gate.
std::optional<Cause> WhyVoid(const Pod& pod, const std::vector<NetworkPolicyPtr>& network_policies);

}  // namespace proofbox
