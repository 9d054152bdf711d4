#include "operator/plan/judge_pod.h"

#include <nlohmann/json.hpp>

#include "lib/api/reasons.h"
#include "operator/model/names.h"
#include "operator/plan/valid_for.h"
#include "operator/render/hardening.h"
#include "operator/render/network_policies.h"

namespace proofbox {
namespace {

constexpr Duration kSettlingTime = 10s;

// NetworkPolicies add up, and the witness shows only that one port is closed.
JudgedCheck JudgeNetwork(const Exhibits& exhibits) {
  JudgedCheck judged = JudgeNetworkEgress(exhibits.observation, exhibits.node.name);
  const std::string own_spec = ReadNetworkPolicy(RenderSandboxNetworkPolicy(exhibits.policy)).spec;
  for (const NetworkPolicyPtr& policy :
       Selecting(exhibits.network_policies, StringMapAt(exhibits.pod, "metadata.labels"))) {
    if (!policy->allows_egress || policy->spec == own_spec) continue;
    judged.reason = reason::kNetworkPolicyWidened;
    judged.result.verdict = Verdict::kNoEffect;
    judged.result.method = Method::kReadback;
    judged.result.detail =
        Cat("NetworkPolicy ", Quote(policy->meta.key.name),
            " selects this pod and gives it more egress. Add to its podSelector.matchExpressions: {key: ", label::kRole,
            ", operator: NotIn, values: [", role::kSandbox, "]}");
    break;
  }
  return judged;
}

// The guard speaks only for its own container, so a check also needs the other containers to be like it.
void ApplyAudit(const policy::Findings& findings, std::vector<JudgedCheck>& checks) {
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

// What a RuntimeClass or a policy says later changes nothing about the kernel that a pod already has.
bool OnSameKernel(const Exhibits& exhibits) {
  return exhibits.earlier &&
         exhibits.earlier->evidence.ValidFor("kernelBootID") == exhibits.observation.report.kernel.boot_id;
}

std::vector<JudgedCheck> JudgeChecks(const Exhibits& exhibits) {
  const GuardReport& report = exhibits.observation.report;
  std::vector<JudgedCheck> checks = {JudgeKernelIsolation(report.kernel, exhibits.node, exhibits.terms.isolation),
                                     JudgeNetwork(exhibits),
                                     JudgeNodeAccess(exhibits.observation, exhibits.node_control)};
  for (JudgedCheck& judged : JudgeGuardChecks(report)) checks.push_back(std::move(judged));
  const bool shares_kernel =
      report.kernel.sign == Isolation::kSharedKernel || report.kernel.boot_id == exhibits.node.boot_id;
  Requirements requirements = exhibits.terms.requirements;
  requirements.as_root = exhibits.terms.allow_root;
  MarkRequired(checks, requirements, shares_kernel && exhibits.terms.isolation.contains(Isolation::kSharedKernel));
  return checks;
}

// A breach is the loss of something that held while the workload ran. A new demand that the pod does not meet is
// none, and after a new boot the gate holds the workload again.
std::optional<Cause> FindBreach(const Exhibits& exhibits, const std::vector<JudgedCheck>& checks,
                                const Conclusion& conclusion) {
  if (!exhibits.released || !(exhibits.observation.report.released || OnSameKernel(exhibits))) return std::nullopt;
  if (conclusion.cause.reason == reason::kPodWeakened) return conclusion.cause;
  for (const auto& [result, why] : checks) {
    const bool held =
        result.name == check::kNetworkEgress || (exhibits.earlier && exhibits.earlier->proven->contains(result.name));
    const bool failed = result.verdict != Verdict::kEnforced && result.verdict != Verdict::kNotChecked;
    if (result.required && held && failed && why != reason::kIsolationNotAllowed) return Cause{why, result.ToString()};
  }
  return std::nullopt;
}

// A pod that was released as root stays as it was made. If its policy changes, it fails `non-root`.
bool MayBeRoot(const Exhibits& exhibits) {
  return IsMadeForRoot(exhibits.pod) &&
         (exhibits.terms.allow_root || (exhibits.earlier && !exhibits.earlier->released_at.empty()));
}

// The verdict comes without its evidence, which the caller completes.
std::pair<PodVerdict, Evidence> JudgeAfresh(const Exhibits& exhibits) {
  std::vector<JudgedCheck> checks = JudgeChecks(exhibits);
  const policy::Findings weakened = AuditPod(exhibits.pod, exhibits.policy, MayBeRoot(exhibits));
  ApplyAudit(weakened, checks);
  PodVerdict verdict{.conclusion = Conclude(checks)};
  if (!weakened.empty()) {
    verdict.conclusion = {
        Truth::kFalse,
        {reason::kPodWeakened, "The stored pod is weaker than Proofbox made it. Look for a mutating webhook.\n" +
                                   policy::Describe(weakened)}};
  }
  Evidence evidence{.valid_for = ValidFor(exhibits), .kernel_fields = exhibits.observation.report.kernel.fields};
  CheckNames proven;
  for (const auto& [result, why] : checks) {
    evidence.checks.push_back(result);
    if (result.required && verdict.conclusion.contained == Truth::kTrue) proven.insert(result.name);
  }
  verdict.proven = proven;
  if (const auto breach = FindBreach(exhibits, checks, verdict.conclusion)) {
    verdict.conclusion.cause = *breach;
    verdict.breach = exhibits.terms.verification.on_breach;
  }
  return {verdict, evidence};
}

}  // namespace

bool IsStillSettling(const Observation& observation) {
  return !observation.report.released && Duration(observation.report.held_ms) < kSettlingTime &&
         JudgeNetworkEgress(observation, "").result.verdict != Verdict::kEnforced;
}

PodVerdict JudgePod(const Exhibits& exhibits) {
  if (exhibits.earlier && exhibits.earlier->breach == OnBreach::kStop) return *exhibits.earlier;
  auto [verdict, evidence] = JudgeAfresh(exhibits);
  const bool passed = verdict.conclusion.contained == Truth::kTrue;
  if (const auto& earlier = exhibits.earlier) {
    if (OnSameKernel(exhibits)) evidence.valid_for["runtimeHandler"] = earlier->evidence.ValidFor("runtimeHandler");
    if (!passed) verdict.proven = earlier->proven;
    verdict.released_at = earlier->released_at;
    verdict.changed_at = earlier->changed_at;
    evidence.checked_at = earlier->evidence.Open().checked_at;
    verdict.evidence = KeptEvidence(evidence);
    if (verdict == *earlier) return verdict;
  }
  verdict.changed_at = evidence.checked_at = FormatTime(exhibits.now);
  verdict.evidence = KeptEvidence(evidence);
  if (passed && verdict.released_at.empty()) verdict.released_at = FormatTime(exhibits.now);
  return verdict;
}

std::optional<std::string> WhyNotFrom(const Pod& pod, const GuardReport& report) {
  if (pod.meta.uid != report.pod_uid) return "the evidence is from another pod";
  if (pod.meta.deleting || pod.node.empty()) return "the pod is not meant to be running";
  if (pod.ips.empty()) return "the kubelet has not reported the pod's address yet";
  const auto is_reported = [&report](const std::string& ip) { return std::ranges::count(report.addresses, ip) > 0; };
  if (!report.addresses.empty() && !std::ranges::all_of(pod.ips, is_reported))
    return "the evidence is from another address";
  return std::nullopt;
}

bool IsAMissedTest(const std::optional<PodVerdict>& earlier, const PodVerdict& verdict) {
  return earlier && earlier->conclusion.contained == Truth::kTrue && verdict.conclusion.contained == Truth::kUnknown &&
         earlier->evidence.Open().valid_for == verdict.evidence.Open().valid_for;
}

PodVerdict Doubted(PodVerdict verdict, const Cause& why, TimePoint now) {
  verdict.conclusion = {Truth::kUnknown, why};
  verdict.changed_at = FormatTime(now);
  return verdict;
}

}  // namespace proofbox
