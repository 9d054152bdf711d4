#pragma once

#include <memory>
#include <optional>

#include "lib/base/selector.h"
#include "lib/policy/claimable.h"
#include "lib/policy/policy.h"

namespace proofbox::policy {

// A ceiling on the policies, pools and Sandboxes of some namespaces. A default one sets no limit.
struct Boundary {
  std::string name;
  Findings flaws;  // with any, it allows nothing
  Selector namespaces;
  std::optional<std::set<Isolation>> isolation;
  bool allow_root = true;
  std::optional<std::set<Protocol>> protocols;
  bool limits_egress = false;
  RuleSet egress;
  std::optional<std::set<std::uint16_t>> ingress_ports;
  bool same_namespace_only = false;
  CheckNames required;
  std::optional<Duration> max_interval, max_ttl;
  bool stop_on_breach = false;
  std::optional<std::int64_t> max_pool_replicas;
  Claimable claimable;  // what it leaves out has no limit
  Waivers waivers;
};
using BoundaryPtr = std::shared_ptr<const Boundary>;

Boundary ReadBoundary(const Json& object);

// All that an object in one namespace is held to, besides the built-in rules.
struct Bounds {
  Waivers waivers;  // the chart's; the boundaries add their own
  std::vector<BoundaryPtr> boundaries;
  std::set<Isolation> default_isolation = Policy().isolation;  // the chart's
  StringMap credential_secrets;                                // each with a policy that has a credential in it

  // With only the boundaries that select a namespace.
  Bounds For(const StringMap& namespace_labels) const;

  // The chart's and the boundaries' together.
  Waivers AllWaivers() const;

  // The boundary that sets the lowest limit, or null.
  const Boundary* OnPoolReplicas() const;
  const Boundary* OnTtl() const;
};

// Rejects, under `spec`, each way in which the policy that was read from it goes past the boundary.
void CheckWithin(const Field& spec, const Policy& policy, const Boundary& boundary);

}  // namespace proofbox::policy
