#pragma once

#include <optional>
#include <vector>

#include "lib/policy/finding.h"
#include "operator/model/objects.h"
#include "operator/model/pod.h"
#include "operator/verdict/foreign_policy.h"

// Network policies add up, and a test shows only that the paths which it tried are closed. So they are read as well.
namespace proofbox {

// A claim takes a label off its pod, and that must not open a path. So a warm pod is judged with and without it.
std::vector<StringMap> LabelsNowAndOnceClaimed(const Pod& pod);

// Those that select the pod, in the order of their names.
std::vector<NetworkPolicyPtr> Selecting(std::vector<NetworkPolicyPtr> policies, const Pod& pod);

std::string DigestOf(const std::vector<NetworkPolicyPtr>& policies);

// These give `network-egress` as a policy leaves it, if one gives the pod more than its supervisor or might.
std::optional<EvaluatedCheck> FindWidening(const std::vector<NetworkPolicyPtr>& selecting, const Pod& pod);
std::optional<EvaluatedCheck> FindWidening(const std::vector<ForeignPolicyPtr>& policies, const PodIdentity& pod,
                                           const policy::Waivers& waivers);

EvaluatedCheck DoubtAbout(const ForeignKind& unread);

}  // namespace proofbox
