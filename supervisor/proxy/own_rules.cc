#include "supervisor/proxy/own_rules.h"

#include "lib/policy/own_settings.h"

namespace proofbox::supervisor {

bool OwnRulesByPod::Apply(const wire::Assignment& assignment) {
  const bool had_egress = Of(assignment.pod).egress.has_value();
  by_pod_.erase(assignment.pod);
  if (assignment.is_withdrawal()) return had_egress;
  OwnRules& own = by_pod_[assignment.pod] = {assignment.sequence()};
  if (assignment.egress) own.egress = policy::ParseOwnEgress(*assignment.egress);
  for (const auto& [name, secret, value, hosts] : assignment.credentials) {
    // The operator sends none that it cannot read in the same way.
    if (auto read = policy::ReadCredentialValue(secret, "", value, hosts))
      own.credentials.emplace(name, std::move(*read));
  }
  return false;
}

const OwnRules& OwnRulesByPod::Of(const std::string& pod) const {
  static const OwnRules kPlain;
  const auto found = by_pod_.find(pod);
  return found == by_pod_.end() ? kPlain : found->second;
}

}  // namespace proofbox::supervisor
