#include "lib/policy/network_policy.h"

#include <nlohmann/json.hpp>
#include <set>

#include "lib/api/labels.h"

namespace proofbox::policy {
namespace {

std::string SupervisorsPolicyOf(const Json& peer) {
  const StringMap labels = StringMapAt(peer, "podSelector.matchLabels");
  return peer.size() == 1 && ValueOf(labels, label::kRole) == role::kSupervisor ? ValueOf(labels, label::kPolicy) : "";
}

}  // namespace

bool AllowsEgress(const Json& spec) {
  return !ListAt(spec, "egress").empty() && std::ranges::count(StringsAt(spec, "policyTypes"), "Egress") > 0;
}

std::string OnlyToSupervisorsOf(const Json& spec) {
  std::set<std::string> policies;
  for (const Json& rule : ListAt(spec, "egress")) {
    const Json& peers = ListAt(rule, "to");
    if (peers.empty() || ListAt(rule, "ports").empty()) return "";
    for (const Json& peer : peers) policies.insert(SupervisorsPolicyOf(peer));
  }
  return policies.size() == 1 ? *policies.begin() : "";
}

}  // namespace proofbox::policy
