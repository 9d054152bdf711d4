#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "lib/api/isolation.h"
#include "lib/api/tool.h"
#include "lib/api/verification.h"
#include "lib/policy/field.h"
#include "lib/policy/host.h"

namespace proofbox::policy {

struct EgressRule {
  std::string name;  // its path, if it has none
  std::vector<HostPattern> hosts;
  std::vector<std::uint16_t> ports;
  std::vector<IpRange> allowed_cidrs;
};

// A default one allows nothing.
struct Policy {
  std::set<Isolation> isolation = {Isolation::kGvisor, Isolation::kKata};
  std::vector<EgressRule> egress;
  std::vector<Tool> tools;
  VerificationRules verification;

  // Whether a rule names the target. Only then may it be resolved.
  bool Names(const Target& target) const;

  // The rule that allows the target at an address that it resolved to, or null.
  const EgressRule* RuleFor(const Target& target, const IpAddress& address) const;
};

// Reads a SandboxPolicy's spec, and holds each part to the least-privilege rules. With any finding, the result
// must not be used.
Policy ReadPolicy(const Field& spec);

// The same from text, for a spec that should have passed already.
Result<Policy> ParsePolicy(std::string_view spec, const Waivers& waivers = {});

}  // namespace proofbox::policy
