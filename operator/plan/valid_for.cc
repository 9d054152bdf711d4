#include "operator/plan/valid_for.h"

#include <nlohmann/json.hpp>

#include "lib/api/reasons.h"
#include "lib/base/crypto.h"

namespace proofbox {
namespace {

constexpr const char* kImages = "images";
constexpr const char* kNetworkPolicyDigest = "networkPolicyDigest";

std::string ShortDigest(const Json& value) { return Digest({Dump(value)}).substr(0, 16); }

}  // namespace

std::vector<NetworkPolicyPtr> Selecting(std::vector<NetworkPolicyPtr> policies, const StringMap& labels) {
  std::erase_if(policies, [&labels](const NetworkPolicyPtr& policy) { return !policy->pods.Matches(labels); });
  std::sort(policies.begin(), policies.end(), [](const auto& a, const auto& b) { return a->meta.key < b->meta.key; });
  return policies;
}

std::string DigestOfRules(const std::vector<NetworkPolicyPtr>& policies, const StringMap& labels) {
  Json rules = Json::array();
  for (const NetworkPolicyPtr& policy : Selecting(policies, labels)) rules.push_back(policy->spec);
  return ShortDigest(rules);
}

StringMap ValidFor(const Exhibits& exhibits) {
  const Json& spec = At(exhibits.pod, "spec");
  Json mounts = Json::array({At(spec, "volumes")});
  Json contexts = Json::array({At(spec, "securityContext")});
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : ListAt(spec, list)) {
      mounts.push_back(At(container, "volumeMounts"));
      contexts.push_back(At(container, "securityContext"));
    }
  }
  const GuardReport& report = exhibits.observation.report;
  StringMap valid_for = {
      {"podUID", report.pod_uid},
      {"guardInstance", report.instance},
      {"guardVersion", report.version},
      {"node", exhibits.node.name},
      {"nodeBootID", exhibits.node.boot_id},
      {"runtimeHandler", exhibits.runtime_handler},
      {kImages, ImagesOf(exhibits.pod)},
      {"mountsDigest", ShortDigest(mounts)},
      {"securityContextDigest", ShortDigest(contexts)},
      {kNetworkPolicyDigest, DigestOfRules(exhibits.network_policies, StringMapAt(exhibits.pod, "metadata.labels"))}};
  if (!report.retest.empty()) valid_for["retest"] = report.retest;
  valid_for.merge(DescribeKernel(report.kernel));
  return valid_for;
}

std::optional<Cause> WhyVoid(const Pod& pod, const std::vector<NetworkPolicyPtr>& network_policies) {
  if (!pod.verdict) return std::nullopt;
  const KeptEvidence& evidence = pod.verdict->evidence;
  const bool same_images = evidence.ValidFor(kImages) == *pod.images;
  if (same_images && evidence.ValidFor(kNetworkPolicyDigest) == DigestOfRules(network_policies, *pod.labels))
    return std::nullopt;
  return Cause{reason::kEvidenceVoid, Cat("The pod's ", same_images ? "NetworkPolicies" : "images",
                                          " have changed since it was tested. It is being tested again.")};
}

}  // namespace proofbox
