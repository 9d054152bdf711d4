#include "lib/policy/boundary.h"

#include "lib/policy/read/rules.h"
#include "lib/policy/read/tools.h"
#include "lib/policy/read/values.h"
#include "lib/policy/shape.h"

namespace proofbox::policy {
namespace {

Result<std::string> ReadWaiver(const Field& field) {
  const std::string problem = ProblemWithWaiver(field.Text());
  if (!problem.empty()) return Fail(problem);
  return field.Text();
}

Result<Protocol> ReadProtocolName(const Field& field) {
  const auto protocol = FromName<Protocol>(field.Text());
  if (!protocol) return Fail("must be HTTP, TLS or TCP.");
  return *protocol;
}

template <class T>
std::optional<std::set<T>> ReadLimit(const Field& list, Result<T> (*read)(const Field&)) {
  if (!list.present()) return std::nullopt;
  const std::vector<T> values = ReadEach(list, read);
  return std::set<T>(values.begin(), values.end());
}

RuleSet ReadEgress(const Field& spec) {
  std::vector<Rule> allows = ReadRules(spec["egress"], RuleKind::kBoundaryAllow);
  if (!spec["egress"].present())
    allows.push_back({.allowed_cidrs = {IpRange()}, .credential = kAnyCredential, .protocol = Protocol::kTcp});
  return {std::move(allows), ReadRules(spec["deny"], RuleKind::kDeny)};
}

}  // namespace

Boundary ReadBoundary(const Json& object) {
  Boundary boundary{.name = TextAt(object, "metadata.name")};
  const Field spec = Field(object, "", boundary.flaws)["spec"];
  if (!spec.present()) return boundary;
  CheckShape(spec, "SandboxBoundary");
  if (spec.AnyFinding(rule::kTooLarge)) return boundary;
  const Selector namespaces = ReadSelector(spec["namespaceSelector"]);
  // There is no knowing which namespaces a broken one means, so it closes all.
  if (!spec["namespaceSelector"].IsMalformed()) boundary.namespaces = namespaces;
  boundary.isolation = ReadLimit(spec["isolation"], ReadIsolation);
  boundary.allow_root = !spec["allowRoot"].IsFalse();
  boundary.protocols = ReadLimit(spec["protocols"], ReadProtocolName);
  boundary.egress = ReadEgress(spec);
  boundary.limits_egress = spec["egress"].present() || spec["deny"].present();
  boundary.ingress_ports = ReadLimit(spec["ingress"]["ports"], ReadPort);
  boundary.same_namespace_only = spec["ingress"]["sameNamespaceOnly"].IsTrue();
  const Field verification = spec["verification"];
  boundary.required = ReadCheckNames(verification["require"]);
  boundary.max_interval = ReadInterval(verification["maxInterval"]);
  boundary.stop_on_breach = verification["onBreach"].Text() == NameOf(OnBreach::kStop);
  boundary.max_pool_replicas = spec["maxPoolReplicas"].Integer();
  if (boundary.max_pool_replicas.value_or(0) < 0) {
    spec["maxPoolReplicas"].Reject(rule::kInvalidValue, "must not be negative.");
  }
  boundary.max_ttl = ReadDuration(spec["maxTTL"]);
  boundary.claimable = ReadClaimable(spec["claimable"]);
  boundary.waivers = ReadLimit(spec["waive"], ReadWaiver).value_or(Waivers());
  return boundary;
}

}  // namespace proofbox::policy
