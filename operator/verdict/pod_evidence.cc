#include "operator/verdict/pod_evidence.h"

#include "lib/api/reasons.h"
#include "operator/model/names.h"
#include "operator/model/runtime.h"

namespace proofbox {
namespace {

constexpr const char* kVolumesId = "volumesID";
constexpr const char* kNetworkPolicyDigest = "networkPolicyDigest";

std::vector<EvaluatedCheck> EvaluateNetwork(const VerdictInputs& inputs, const Observation& test, OpenPaths open) {
  open.Add(OpenPathsOf(test));
  EvaluatedCheck egress = EvaluateNetworkEgress(test, open, inputs.pod.node);
  // A policy that is sure to open a path explains a leak better than the leak does.
  if (inputs.widening &&
      (inputs.widening->result.verdict == Verdict::kNoEffect || egress.result.verdict != Verdict::kNoEffect))
    egress = *inputs.widening;
  return {egress, EvaluateNodeAccess(test, open, inputs.node_control.value_or(Connections())),
          EvaluateDirectEgress(test, open)};
}

void MarkRequiredOfPod(const VerdictInputs& inputs, bool shares_kernel, std::vector<EvaluatedCheck>& checks) {
  Requirements asked = inputs.requirements.checks;
  asked.as_root = inputs.requirements.allow_root;
  if (!inputs.node_access_waived) asked.checks.insert(check::kNodeAccess);
  MarkRequired(checks, asked, shares_kernel && inputs.requirements.isolation.contains(Isolation::kSharedKernel));
}

// What a pod was made with cannot change, so it is audited by the version that releases it and by no later one.
const PodAudit* AuditThatCounts(const VerdictInputs& inputs) {
  return inputs.pod.has_passed() ? nullptr : inputs.audit.get();
}

// The guard speaks only for its own container, so a check also needs the other containers to be like it.
void ApplyAudit(const policy::Findings& findings, std::vector<EvaluatedCheck>& checks) {
  const std::map<std::string, std::string> check_for_rule = {{policy::rule::kApiToken, check::kNoApiToken},
                                                             {policy::rule::kPrivileged, check::kCapabilities},
                                                             {policy::rule::kRootUser, check::kNonRoot}};
  for (const policy::Finding& finding : findings) {
    const auto name = check_for_rule.find(finding.rule);
    for (auto& [result, why] : checks) {
      if (name == check_for_rule.end() || result.name != name->second || result.verdict != Verdict::kEnforced) continue;
      result.verdict = Verdict::kNotChecked;
      result.detail = Cat("the guard's own result does not hold for the whole pod, because of ", finding.path);
    }
  }
}

}  // namespace

std::vector<EvaluatedCheck> EvaluateTest(const VerdictInputs& inputs, const Observation& test, const OpenPaths& leaks) {
  const KernelView& kernel = test.report.kernel;
  const NodeFacts node = inputs.node.value_or(NodeFacts());
  std::vector<EvaluatedCheck> checks = {EvaluateKernelIsolation(kernel, node, inputs.requirements.isolation)};
  std::ranges::move(EvaluateNetwork(inputs, test, leaks), std::back_inserter(checks));
  std::ranges::move(EvaluateGuardChecks(test.report), std::back_inserter(checks));
  MarkRequiredOfPod(inputs, kernel.sign == Isolation::kSharedKernel || kernel.boot_id == node.boot_id, checks);
  if (const PodAudit* audit = AuditThatCounts(inputs)) ApplyAudit(audit->findings, checks);
  return checks;
}

std::vector<EvaluatedCheck> EvaluateWithoutTest(const VerdictInputs& inputs, const OpenPaths& leaks) {
  std::vector<EvaluatedCheck> checks = EvaluateNetwork(inputs, Observation(), leaks);
  MarkRequiredOfPod(inputs, false, checks);
  std::erase_if(checks, [&inputs](const EvaluatedCheck& each) {
    const bool by_policy = inputs.widening && each.result.name == check::kNetworkEgress;
    return !each.result.required || (each.result.verdict != Verdict::kNoEffect && !by_policy);
  });
  return checks;
}

std::string WeakeningOf(const VerdictInputs& inputs) {
  const Pod& pod = inputs.pod;
  const PodAudit* audit = AuditThatCounts(inputs);
  policy::Findings findings = audit != nullptr ? audit->findings : policy::Findings();
  if (audit != nullptr && audit->made_for_root && !inputs.requirements.allow_root)
    findings.push_back(
        {policy::rule::kRootUser, "spec", "it was made to run as root, which its policy does not allow."});
  if (audit != nullptr && audit->lacks_seccomp_profile &&
      !ToolsNeedUserNamespace(inputs.requirements, inputs.runtime_handler))
    findings.push_back({policy::rule::kPrivileged, "spec", "it lacks /securityContext/seccompProfile."});
  // These two can be changed under a running pod.
  for (const auto& [key, value] : RoleLabels(role::kSandbox, pod.policy())) {
    if (ValueOf(*pod.labels, key) == value) continue;
    findings.push_back({policy::rule::kNetworkBypass, MemberPath("metadata.labels", key),
                        Cat("the NetworkPolicies need this to be ", Quote(value), ".")});
  }
  if (pod.has_ephemeral_containers)
    findings.push_back(
        {policy::rule::kPrivileged, "spec.ephemeralContainers", "one started without waiting for the guard."});
  return policy::Describe(findings);
}

StringMap ValidFor(const VerdictInputs& inputs, const GuardReport& report) {
  StringMap valid_for = {{"podUID", report.pod_uid},
                         {"guardInstance", report.instance},
                         {"guardVersion", report.version},
                         {"guardProtocol", Cat(inputs.pod.guard_protocol)},
                         {"node", inputs.pod.node},
                         {"nodeBootID", inputs.node ? inputs.node->boot_id : ""},
                         {"runtimeHandler", inputs.runtime_handler},
                         {kImagesKey, *inputs.pod.images},
                         {kNetworkPolicyDigest, inputs.network_policy_digest}};
  const StringMap earlier = inputs.pod.verdict ? inputs.pod.verdict->evidence.Open().valid_for : StringMap();
  const PodAudit* audit = AuditThatCounts(inputs);
  valid_for["mountsDigest"] = audit != nullptr ? audit->mounts_digest : ValueOf(earlier, "mountsDigest");
  valid_for["securityContextDigest"] =
      audit != nullptr ? audit->security_context_digest : ValueOf(earlier, "securityContextDigest");
  // What a RuntimeClass says later changes nothing about the kernel that a pod already has.
  if (!earlier.empty() && ValueOf(earlier, "kernelBootID") == report.kernel.boot_id)
    valid_for["runtimeHandler"] = ValueOf(earlier, "runtimeHandler");
  if (!report.volumes_id.empty()) valid_for[kVolumesId] = report.volumes_id;
  if (!report.retest.empty()) valid_for["retest"] = report.retest;
  valid_for.merge(DescribeKernel(report.kernel));
  return valid_for;
}

bool HasOtherVolumes(const GuardReport& report, const KeptEvidence& evidence) {
  const std::string earlier(evidence.ValidFor(kVolumesId));
  return !earlier.empty() && !report.volumes_id.empty() && report.volumes_id != earlier;
}

std::optional<Cause> WhyVoid(const VerdictInputs& inputs, const KeptEvidence& evidence) {
  const bool same_images = evidence.ValidFor(kImagesKey) == *inputs.pod.images;
  if (same_images && evidence.ValidFor(kNetworkPolicyDigest) == inputs.network_policy_digest) return std::nullopt;
  return Cause{reason::kEvidenceVoid, Cat("The pod's ", same_images ? "NetworkPolicies" : "images",
                                          " have changed since it was tested. It is being tested again.")};
}

}  // namespace proofbox
