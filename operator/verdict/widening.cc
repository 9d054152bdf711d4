#include "operator/verdict/widening.h"

#include <nlohmann/json.hpp>

#include "lib/api/reasons.h"
#include "lib/base/crypto.h"
#include "operator/model/names.h"

namespace proofbox {
namespace {

EvaluatedCheck Outcome(Verdict verdict, std::string detail) {
  return {{check::kNetworkEgress, verdict, Method::kReadback, true, std::move(detail)},
          verdict == Verdict::kNoEffect ? reason::kNetworkPolicyWidened : reason::kNotChecked};
}

bool MayComeFirst(const ForeignPolicy& other, const ForeignRule& block, const ForeignPolicy& own,
                  const ForeignRule& allow) {
  if (other.kind->family != own.kind->family) return block.before_other_families;
  return &other == &own && block.order == allow.order ? &block < &allow : block.order <= allow.order;
}

// Whether earlier rules could, between them, take away all that `allow` gives.
std::optional<std::string> FindOverride(const std::vector<ForeignPolicyPtr>& policies, const ForeignPolicy& own,
                                        const ForeignRule& allow, const PodIdentity& pod) {
  std::vector<IpRange> still_allowed = allow.networks;
  for (const ForeignPolicyPtr& other : policies) {
    for (const ForeignRule& block : other->rules) {
      if (block.allows || !MayComeFirst(*other, block, own, allow) || block.selects(pod) == Truth::kFalse) continue;
      if ((allow.any_port && !block.any_port) || (allow.any_destination && !block.any_destination)) continue;
      for (const IpRange& blocked : block.networks)
        std::erase_if(still_allowed, [&blocked](const IpRange& each) { return blocked.Contains(each); });
      if (block.any_destination || block.networks.empty() || still_allowed.empty())
        return Cat("an earlier rule of ", other->Title(), " may override it");
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<StringMap> LabelsNowAndOnceClaimed(const Pod& pod) {
  std::vector<StringMap> label_sets = {*pod.labels};
  if (StringMap claimed = *pod.labels; claimed.erase(label::kUnclaimed) > 0) label_sets.push_back(std::move(claimed));
  return label_sets;
}

std::vector<NetworkPolicyPtr> Selecting(std::vector<NetworkPolicyPtr> policies, const Pod& pod) {
  const std::vector<StringMap> label_sets = LabelsNowAndOnceClaimed(pod);
  std::erase_if(policies, [&label_sets](const NetworkPolicyPtr& policy) {
    return std::ranges::none_of(label_sets,
                                [&policy](const StringMap& labels) { return policy->pods.Matches(labels); });
  });
  std::sort(policies.begin(), policies.end(), [](const auto& a, const auto& b) { return a->meta.key < b->meta.key; });
  return policies;
}

std::string DigestOf(const std::vector<NetworkPolicyPtr>& policies) {
  Json specs = Json::array();
  for (const NetworkPolicyPtr& policy : policies) specs.push_back(policy->spec);
  return Digest({Dump(specs)}).substr(0, 16);
}

std::optional<EvaluatedCheck> FindWidening(const std::vector<NetworkPolicyPtr>& selecting, const Pod& pod) {
  for (const NetworkPolicyPtr& policy : selecting) {
    // By what it means, so that the one which an earlier version rendered passes too.
    const bool is_own = policy->meta.key == SandboxNetworkPolicyKey(pod.policy()) &&
                        policy->only_to_supervisors_of == ShortName(*pod.policy_name);
    if (!policy->allows_egress || is_own) continue;
    return Outcome(Verdict::kNoEffect, Cat("NetworkPolicy ", Quote(policy->meta.key.name),
                                           " selects this pod and gives it more egress. ", kHowToExcludeSandboxes));
  }
  return std::nullopt;
}

EvaluatedCheck DoubtAbout(const ForeignKind& unread) {
  return Outcome(Verdict::kNotChecked, Cat("the operator cannot read this cluster's ", unread.name,
                                           " objects, which can give a pod more egress. Its log says why."));
}

std::optional<EvaluatedCheck> FindWidening(const std::vector<ForeignPolicyPtr>& policies, const PodIdentity& pod,
                                           const policy::Waivers& waivers) {
  std::optional<EvaluatedCheck> undecided;
  for (const ForeignPolicyPtr& policy : policies) {
    for (const ForeignRule& rule : policy->rules) {
      const Truth selects = rule.allows ? rule.selects(pod) : Truth::kFalse;
      if (selects == Truth::kFalse) continue;
      std::string doubt = selects == Truth::kUnknown ? "Proofbox cannot tell whether it selects this pod" : rule.doubt;
      if (doubt.empty()) doubt = FindOverride(policies, *policy, rule, pod).value_or("");
      const std::string mend = Cat("Make it leave out pods labelled ", label::kRole, "=", role::kSandbox);
      if (doubt.empty())
        return Outcome(Verdict::kNoEffect,
                       Cat(policy->Title(), " selects this pod and gives it more egress. ", mend, "."));
      if (undecided || waivers.contains(policy->WaiverName())) continue;
      undecided = Outcome(Verdict::kNotChecked, Cat(policy->Title(), " may give this pod more egress: ", doubt, ". ",
                                                    mend, ", or have an admin who knows that it gives none waive ",
                                                    Quote(policy->WaiverName()), "."));
    }
  }
  return undecided;
}

}  // namespace proofbox
