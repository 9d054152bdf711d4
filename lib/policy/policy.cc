#include "lib/policy/policy.h"

#include <algorithm>

#include "lib/policy/addresses.h"

namespace proofbox::policy {
namespace {

bool RuleNames(const EgressRule& rule, const Target& target) {
  return std::ranges::count(rule.ports, target.port) > 0 &&
         std::ranges::any_of(rule.hosts, [&](const HostPattern& pattern) { return pattern.Matches(target.host); });
}

}  // namespace

bool Policy::Names(const Target& target) const {
  return std::ranges::any_of(egress, [&](const EgressRule& rule) { return RuleNames(rule, target); });
}

const EgressRule* Policy::RuleFor(const Target& target, const IpAddress& address) const {
  const Reach reach = ReachOf(address);
  if (reach == Reach::kLocal) return nullptr;
  const auto covers = [plain = Unwrap(address)](const IpRange& range) { return range.Contains(plain); };
  for (const EgressRule& rule : egress) {
    if (RuleNames(rule, target) && (reach == Reach::kPublic || std::ranges::any_of(rule.allowed_cidrs, covers))) {
      return &rule;
    }
  }
  return nullptr;
}

}  // namespace proofbox::policy
