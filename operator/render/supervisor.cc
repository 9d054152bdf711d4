#include "operator/render/supervisor.h"

#include <nlohmann/json.hpp>

#include "lib/kube/resources.h"
#include "lib/policy/hardening.h"
#include "lib/wire/ports.h"
#include "operator/model/names.h"
#include "operator/render/hardening.h"
#include "operator/render/network_policies.h"

namespace proofbox {
namespace {

constexpr const auto& kPorts = wire::kSupervisorPorts;

ObjectKey SecretKey(const ObjectKey& policy, const RootKey& key) {
  return {policy.ns, Cat(SupervisorKey(policy).name, "-key-", key.id)};
}

Json PodSpec(const ObjectKey& policy, const Settings& settings, const RootKey& key) {
  Json spec = Json::parse(R"json({
    "enableServiceLinks": false,
    "terminationGracePeriodSeconds": 10,
    "containers": [{
      "name": "supervisor",
      "args": ["--policy-spec=/etc/proofbox/config/spec.json", "--key=/etc/proofbox/key/key", "--pod-ips=$(POD_IPS)"],
      "env": [{"name": "POD_IPS", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "status.podIPs"}}}],
      "readinessProbe": {"httpGet": {"path": "/healthz"}, "periodSeconds": 2, "timeoutSeconds": 5},
      "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"cpu": "2", "memory": "512Mi"}},
      "securityContext": {"readOnlyRootFilesystem": true},
      "terminationMessagePolicy": "FallbackToLogsOnError",
      "volumeMounts": [{"name": "config", "mountPath": "/etc/proofbox/config", "readOnly": true},
                       {"name": "key", "mountPath": "/etc/proofbox/key", "readOnly": true}]
    }],
    "volumes": [{"name": "config"}, {"name": "key"}]
  })json");
  Json& container = spec["containers"][0];
  container["image"] = settings.supervisor_image;
  container["imagePullPolicy"] = settings.image_pull_policy;
  container["args"].push_back("--policy-name=" + policy.name);
  container["readinessProbe"]["httpGet"]["port"] = kPorts.health;
  spec["volumes"][0]["configMap"]["name"] = SupervisorKey(policy).name;
  spec["volumes"][1]["secret"]["secretName"] = SecretKey(policy, key).name;
  Harden(spec);
  return spec;
}

}  // namespace

Json RenderSupervisorService(const ObjectKey& policy) {
  Json service = NewPolicyObject(kube::kServices, SupervisorKey(policy), policy);
  service["spec"]["selector"] = RoleLabels(role::kSupervisor, policy);
  service["spec"]["ports"].push_back({{"name", "proxy"}, {"port", kPorts.proxy}, {"protocol", "TCP"}});
  service["spec"]["ports"].push_back({{"name", "guard"}, {"port", kPorts.guard}, {"protocol", "TCP"}});
  return service;
}

Json RenderSupervisorConfig(const ObjectKey& policy, const std::string& spec_in_force) {
  Json config = NewPolicyObject(kube::kConfigMaps, SupervisorKey(policy), policy);
  config["data"]["spec.json"] = spec_in_force;
  return config;
}

Json RenderSupervisorDeployment(const ObjectKey& policy, const Settings& settings, const RootKey& key) {
  Json deployment = NewPolicyObject(kube::kDeployments, SupervisorKey(policy), policy);
  Json& spec = deployment["spec"];
  spec["replicas"] = 1;
  spec["revisionHistoryLimit"] = 1;
  spec["selector"]["matchLabels"] = RoleLabels(role::kSupervisor, policy);
  Json& metadata = spec["template"]["metadata"];
  metadata["labels"] = policy::MeshOptOutLabels();
  metadata["labels"].update(spec["selector"]["matchLabels"]);
  metadata["annotations"] = policy::MeshOptOutAnnotations();
  metadata["annotations"][annotation::kPolicyName] = policy.name;
  spec["template"]["spec"] = PodSpec(policy, settings, key);
  return deployment;
}

Json RenderSupervisorSecret(const ObjectKey& policy, const RootKey& key) {
  Json secret = NewPolicyObject(kube::kSecrets, SecretKey(policy, key), policy);
  secret["immutable"] = true;
  secret["stringData"]["key"] = key.PolicyKey(policy);
  return secret;
}

}  // namespace proofbox
