#include "operator/render/hardening.h"

#include <nlohmann/json.hpp>

#include "lib/policy/hardening.h"
#include "lib/wire/ports.h"
#include "operator/model/names.h"

namespace proofbox {
namespace {

constexpr int kDefaultUser = 1000;

}  // namespace

void SetDefault(Json& object, const std::string& key, const Json& value) {
  if (!object.contains(key)) object[key] = value;
}

void Harden(Json& pod_spec) {
  SetDefault(pod_spec, "automountServiceAccountToken", false);
  Json& pod = pod_spec["securityContext"];
  SetDefault(pod, "runAsNonRoot", true);
  SetDefault(pod, "runAsUser", kDefaultUser);
  SetDefault(pod, "runAsGroup", kDefaultUser);
  SetDefault(pod, "fsGroup", pod["runAsGroup"]);
  SetDefault(pod, "seccompProfile", {{"type", "RuntimeDefault"}});
  for (const char* list : {"initContainers", "containers"}) {
    if (!pod_spec.contains(list)) continue;
    for (Json& container : pod_spec[list]) {
      Json& context = container["securityContext"];
      SetDefault(context, "allowPrivilegeEscalation", false);
      SetDefault(context["capabilities"], "drop", Json::array({"ALL"}));
    }
  }
}

policy::Findings AuditPod(const Json& pod, const ObjectKey& policy) {
  namespace rule = policy::rule;
  policy::Findings findings;
  const policy::Field root(pod, "", findings);
  const policy::Field spec = root["spec"];
  policy::CheckHardening(spec);

  Json hardened = spec.value();
  Harden(hardened);
  for (const Json& change : Json::diff(spec.value(), hardened)) {
    spec.Reject(rule::kPrivileged, "it lacks ", TextAt(change, "path"), ".");
  }
  for (const auto& [key, value] : RoleLabels(role::kSandbox, policy)) {
    const policy::Field label = root["metadata"]["labels"][key];
    if (label.Text() != value) {
      label.Reject(rule::kNetworkBypass, "the NetworkPolicies need this to be ", Quote(value), ".");
    }
  }
  const auto first = spec["initContainers"].Items();
  if (first.empty() || first[0]["name"].Text() != kGuardContainer ||
      first[0]["startupProbe"]["httpGet"]["port"].Integer() != wire::kGatePort) {
    spec["initContainers"].Reject(rule::kReservedName, "the guard must come first, with its startup probe.");
  }
  return findings;
}

}  // namespace proofbox
