#include "operator/policy/render_supervisor.h"

#include <nlohmann/json.hpp>

#include "lib/kube/resources.h"
#include "lib/policy/hardening.h"
#include "lib/wire/inbound.h"
#include "lib/wire/keys.h"
#include "lib/wire/ports.h"
#include "lib/wire/proxy_settings.h"
#include "operator/model/names.h"
#include "operator/pod/hardening.h"
#include "operator/pod/placement.h"
#include "operator/policy/render_network_policies.h"

namespace proofbox {
namespace {

ObjectKey SecretKey(const ObjectKey& policy, const RootKey& key) {
  return {policy.ns, Cat(SupervisorKey(policy).name, "-key-", key.id)};
}

Json KeySecret(const ObjectKey& name, const ObjectKey& policy, const std::string& key) {
  Json secret = NewPolicyObject(kube::kSecrets, name, policy);
  secret["immutable"] = true;
  secret["stringData"]["key"] = key;
  return secret;
}

constexpr const char* kConfigFolder = "/etc/proofbox";

void Mount(Json& spec, const std::string& name, const std::string& folder, Json source) {
  source["name"] = name;
  spec["volumes"].push_back(source);
  spec["containers"][0]["volumeMounts"].push_back(
      {{"name", name}, {"mountPath", Cat(kConfigFolder, "/", folder)}, {"readOnly", true}});
}

void MountAll(Json& spec, const ObjectKey& policy, const PodRequirements& requirements, const RootKey& key) {
  Mount(spec, "config", "config", {{"configMap", {{"name", SupervisorKey(policy).name}}}});
  Json keys;
  for (const RootKey& each : key.All()) {
    const Json items = Json::array({{{"key", "key"}, {"path", each.id}}});
    keys["projected"]["sources"].push_back({{"secret", {{"name", SecretKey(policy, each).name}, {"items", items}}}});
  }
  Mount(spec, "keys", "keys", keys);
  for (const auto& [secret, names] : requirements.secrets) {
    // Optional, so that the other rules work without it.
    Json source = {{"secret", {{"secretName", secret}, {"optional", true}}}};
    for (const std::string& name : names) source["secret"]["items"].push_back({{"key", name}, {"path", name}});
    Mount(spec, Cat("credential-", spec["volumes"].size()), "credentials/" + secret, source);
  }
}

Json SupervisorPodSpec(const ObjectKey& policy, const Settings& settings, const DefaultIds& ids) {
  Json spec = Json::parse(R"json({
    "enableServiceLinks": false,
    "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}],
    "containers": [{
      "name": "supervisor",
      "env": [{"name": "POD_IPS", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "status.podIPs"}}}],
      "readinessProbe": {"httpGet": {"path": "/readyz"}, "periodSeconds": 2, "timeoutSeconds": 5},
      "livenessProbe": {"httpGet": {"path": "/healthz"}, "timeoutSeconds": 10, "failureThreshold": 6},
      "securityContext": {"readOnlyRootFilesystem": true},
      "terminationMessagePolicy": "FallbackToLogsOnError"
    }]
  })json");
  const Json& values = settings.Values();
  const Duration drain_time = wire::ReadProxySettings(values).value().drain_time;
  spec["terminationGracePeriodSeconds"] = drain_time / 1s + 5;
  spec["topologySpreadConstraints"][0]["labelSelector"]["matchLabels"] = RoleLabels(role::kSupervisor, policy);
  Place(spec, settings, "supervisor");

  Json& container = spec["containers"][0];
  container["image"] = settings.supervisor_image;
  container["imagePullPolicy"] = settings.image_pull_policy;
  container["args"] = {"pod", "--policy-name=" + policy.name, "--namespace=" + policy.ns,
                       Cat("--folder=", kConfigFolder), "--pod-ips=$(POD_IPS)"};
  for (const char* probe : {"readinessProbe", "livenessProbe"})
    container[probe]["httpGet"]["port"] = wire::kSupervisorPorts.health;
  if (const Json& resources = At(values, "supervisor.resources"); !resources.empty())
    container["resources"] = resources;
  Harden(spec, ids);
  return spec;
}

}  // namespace

Json RenderSupervisorService(const ObjectKey& policy) {
  Json service = NewPolicyObject(kube::kServices, SupervisorKey(policy), policy);
  service["metadata"]["labels"][label::kRole] = role::kSupervisor;
  service["spec"]["selector"] = RoleLabels(role::kSupervisor, policy);
  service["spec"]["ports"].push_back({{"name", "proxy"}, {"port", wire::kSupervisorPorts.proxy}, {"protocol", "TCP"}});
  service["spec"]["ports"].push_back({{"name", "guard"}, {"port", wire::kSupervisorPorts.guard}, {"protocol", "TCP"}});
  return service;
}

Json RenderSupervisorConfig(const ObjectKey& policy, const std::string& configuration) {
  Json config = NewPolicyObject(kube::kConfigMaps, SupervisorKey(policy), policy);
  config["data"]["config.json"] = configuration;
  return config;
}

Json RenderSupervisorDeployment(const ObjectKey& policy, const PodRequirements& requirements, const Settings& settings,
                                const RootKey& key, const DefaultIds& ids) {
  Json deployment = NewPolicyObject(kube::kDeployments, SupervisorKey(policy), policy);
  Json& spec = deployment["spec"];
  spec["replicas"] = std::max<std::int64_t>(IntegerAt(settings.Values(), "supervisor.replicas"), 1);
  spec["revisionHistoryLimit"] = 1;
  spec["selector"]["matchLabels"] = RoleLabels(role::kSupervisor, policy);
  Json& metadata = spec["template"]["metadata"];
  metadata["labels"] = policy::MeshOptOutLabels();
  metadata["labels"].update(spec["selector"]["matchLabels"]);
  metadata["annotations"] = policy::MeshOptOutAnnotations();
  metadata["annotations"][annotation::kPolicyName] = policy.name;
  metadata["annotations"][annotation::kKeyId] = key.id;
  MountAll(spec["template"]["spec"] = SupervisorPodSpec(policy, settings, ids), policy, requirements, key);
  return deployment;
}

Json RenderSupervisorBudget(const ObjectKey& policy) {
  Json budget = NewPolicyObject(kube::kDisruptionBudgets, SupervisorKey(policy), policy);
  budget["spec"] = {{"maxUnavailable", 1},
                    {"unhealthyPodEvictionPolicy", "AlwaysAllow"},
                    {"selector", {{"matchLabels", RoleLabels(role::kSupervisor, policy)}}}};
  return budget;
}

Json RenderSupervisorSecret(const ObjectKey& policy, const RootKey& key) {
  return KeySecret(SecretKey(policy, key), policy, key.PolicyKey(policy));
}

Json RenderGuardSecret(const ObjectKey& policy, const RootKey& key) {
  return KeySecret(GuardSecretKey(policy, key.id), policy, wire::SharedKeyPart(key.PolicyKey(policy)));
}

Json RenderInboundSecret(const ObjectKey& policy, const RootKey& key) {
  return KeySecret(InboundSecretKey(policy, key.id), policy,
                   wire::SharedKeyPart(wire::InboundPolicyKey(key.GatewayKey(), policy)));
}

}  // namespace proofbox
