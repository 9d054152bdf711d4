#include "operator/plan/judge_pod.h"

#include <nlohmann/json.hpp>

#include "lib/api/reasons.h"
#include "lib/base/crypto.h"
#include "operator/model/names.h"
#include "operator/render/hardening.h"
#include "operator/render/network_policies.h"

namespace proofbox {
namespace {

constexpr Duration kSettlingTime = 10s;

std::string ShortDigest(const Json& value) { return Digest({Dump(value)}).substr(0, 16); }

std::vector<NetworkPolicyPtr> Selecting(const Exhibits& exhibits) {
  const StringMap labels = StringMapAt(exhibits.pod, "metadata.labels");
  std::vector<NetworkPolicyPtr> selecting = exhibits.network_policies;
  std::erase_if(selecting, [&labels](const NetworkPolicyPtr& policy) { return !policy->pods.Matches(labels); });
  std::sort(selecting.begin(), selecting.end(), [](const auto& a, const auto& b) { return a->meta.key < b->meta.key; });
  return selecting;
}

// NetworkPolicies add up, and the witness shows only that one port is closed.
JudgedCheck JudgeNetwork(const Exhibits& exhibits, const std::vector<NetworkPolicyPtr>& selecting) {
  JudgedCheck judged = JudgeNetworkEgress(exhibits.observation, exhibits.node.name);
  const std::string own_spec = ReadNetworkPolicy(RenderSandboxNetworkPolicy(exhibits.policy)).spec;
  for (const NetworkPolicyPtr& policy : selecting) {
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

StringMap ValidFor(const Exhibits& exhibits, const std::vector<NetworkPolicyPtr>& selecting) {
  const Json& spec = At(exhibits.pod, "spec");
  std::vector<std::string> images;
  Json mounts = Json::array({At(spec, "volumes")});
  Json contexts = Json::array({At(spec, "securityContext")});
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : ListAt(spec, list)) {
      if (TextAt(container, "name") != kGuardContainer) images.push_back(TextAt(container, "image"));
      mounts.push_back(At(container, "volumeMounts"));
      contexts.push_back(At(container, "securityContext"));
    }
  }
  Json rules = Json::array();
  for (const NetworkPolicyPtr& policy : selecting) rules.push_back(policy->spec);
  const GuardReport& report = exhibits.observation.report;
  return {{"podUID", report.pod_uid},
          {"guardInstance", report.instance},
          {"guardVersion", report.version},
          {"node", exhibits.node.name},
          {"nodeBootID", exhibits.node.boot_id},
          {"runtimeHandler", exhibits.runtime_handler},
          {"kernelRelease", report.kernel.release},
          {"kernelBootID", report.kernel.boot_id},
          {"images", Join(images, ",")},
          {"mountsDigest", ShortDigest(mounts)},
          {"securityContextDigest", ShortDigest(contexts)},
          {"networkPolicyDigest", ShortDigest(rules)}};
}

}  // namespace

bool IsStillSettling(const Observation& observation) {
  return Duration(observation.report.held_ms) < kSettlingTime &&
         JudgeNetworkEgress(observation, "").result.verdict != Verdict::kEnforced;
}

PodVerdict JudgePod(const Exhibits& exhibits) {
  const std::vector<NetworkPolicyPtr> selecting = Selecting(exhibits);
  const GuardReport& report = exhibits.observation.report;
  std::vector<JudgedCheck> checks = {JudgeKernelIsolation(report.kernel, exhibits.node, exhibits.isolation),
                                     JudgeNetwork(exhibits, selecting)};
  for (JudgedCheck& judged : JudgeGuardChecks(report)) checks.push_back(std::move(judged));
  const policy::Findings weakened = AuditPod(exhibits.pod, exhibits.policy);
  ApplyAudit(weakened, checks);

  PodVerdict verdict{.conclusion = Conclude(checks), .evidence = {.valid_for = ValidFor(exhibits, selecting)}};
  for (const JudgedCheck& judged : checks) verdict.evidence.checks.push_back(judged.result);
  if (!weakened.empty()) {
    verdict.conclusion = {
        Truth::kFalse,
        {reason::kPodWeakened, "The stored pod is weaker than Proofbox made it. Look for a mutating webhook.\n" +
                                   policy::Describe(weakened)}};
  }
  if (exhibits.earlier) {
    verdict.released_at = exhibits.earlier->released_at;
    verdict.evidence.checked_at = exhibits.earlier->evidence.checked_at;
    if (verdict == *exhibits.earlier) return verdict;
  }
  verdict.evidence.checked_at = FormatTime(exhibits.now);
  if (verdict.conclusion.contained == Truth::kTrue && verdict.released_at.empty()) {
    verdict.released_at = FormatTime(exhibits.now);
  }
  return verdict;
}

}  // namespace proofbox
