#pragma once

#include <array>
#include <string_view>

namespace proofbox {

// Kinds of one family share a schema, and their rules are ordered against each other.
enum class PolicyFamily { kAdminTier, kCalico, kCilium };

// A kind other than NetworkPolicy that can give a pod egress.
struct ForeignKind {
  const char* name;  // in waivers and messages
  PolicyFamily family;
  bool namespaced;
  const char* plural;
  std::array<std::string_view, 2> groups;  // the first that the cluster serves is read
};

inline constexpr std::array kForeignKinds = {
    ForeignKind{
        "AdminNetworkPolicy", PolicyFamily::kAdminTier, false, "adminnetworkpolicies", {"policy.networking.k8s.io"}},
    ForeignKind{"ClusterNetworkPolicy",
                PolicyFamily::kAdminTier,
                false,
                "clusternetworkpolicies",
                {"policy.networking.k8s.io"}},
    ForeignKind{"GlobalNetworkPolicy",
                PolicyFamily::kCalico,
                false,
                "globalnetworkpolicies",
                {"crd.projectcalico.org", "projectcalico.org"}},
    ForeignKind{"CalicoNetworkPolicy",
                PolicyFamily::kCalico,
                true,
                "networkpolicies",
                {"crd.projectcalico.org", "projectcalico.org"}},
    ForeignKind{"CiliumClusterwideNetworkPolicy",
                PolicyFamily::kCilium,
                false,
                "ciliumclusterwidenetworkpolicies",
                {"cilium.io"}},
    ForeignKind{"CiliumNetworkPolicy", PolicyFamily::kCilium, true, "ciliumnetworkpolicies", {"cilium.io"}},
};

}  // namespace proofbox
