#include "lib/policy/policy.h"

#include <nlohmann/json.hpp>

#include "lib/policy/read/credentials.h"
#include "lib/policy/read/ingress.h"
#include "lib/policy/read/least_privilege.h"
#include "lib/policy/read/rules.h"
#include "lib/policy/read/tools.h"
#include "lib/policy/read/values.h"
#include "lib/policy/shape.h"

namespace proofbox::policy {

const Credential* Policy::FindCredential(std::string_view name) const {
  const auto found = std::ranges::find(credentials, name, &Credential::name);
  return found == credentials.end() ? nullptr : &*found;
}

Policy ReadPolicy(const Field& spec, const std::set<Isolation>& default_isolation) {
  Policy policy{default_isolation};
  if (!spec.present()) return policy;
  CheckShape(spec, "SandboxPolicy");
  if (spec.AnyFinding(rule::kTooLarge)) return policy;
  RejectIfEmpty(spec["isolation"]);
  const auto listed = ReadEach(spec["isolation"], ReadIsolation,
                               [](const Field& item, Isolation each) { CheckLeastPrivilege(item, each); });
  if (!listed.empty()) policy.isolation = {listed.begin(), listed.end()};
  policy.allow_root = spec["allowRoot"].IsTrue();
  if (policy.allow_root && policy.isolation.contains(Isolation::kSharedKernel)) {
    spec["allowRoot"].Reject(rule::kRootOnHost,
                             "with SharedKernel, this is root on the node's own kernel. Remove one.");
  }
  policy.credentials = ReadCredentials(spec["credentials"]);
  auto allows = ReadRules(spec["egress"], RuleKind::kPolicyAllow);
  policy.egress = RuleSet(std::move(allows), ReadRules(spec["deny"], RuleKind::kDeny));
  CheckCredentialUse(spec, policy);
  policy.ingress = ReadIngress(spec["ingress"]);
  ReadPublicPorts(spec["publicPorts"], policy.ingress);
  policy.tools = ReadTools(spec["tools"]);
  policy.verification = ReadVerification(spec["verification"]);
  if (policy.allow_root && policy.verification.require.contains(check::kNonRoot)) {
    spec["allowRoot"].Reject(rule::kInvalidValue,
                             "no pod could pass non-root, which verification requires. Remove one.");
  }
  return policy;
}

Result<Policy> ParsePolicy(std::string_view spec, const Waivers& waivers) {
  const auto value = ParseJson(spec);
  if (!value) return Fail(value.error());
  Findings findings;
  Policy policy = ReadPolicy(Field(*value, "spec", findings));
  Waive(findings, waivers);
  if (!findings.empty()) return Fail(Describe(findings));
  return policy;
}

}  // namespace proofbox::policy
