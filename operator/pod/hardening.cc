#include "operator/pod/hardening.h"

#include <nlohmann/json.hpp>

#include "lib/api/checks.h"
#include "lib/api/labels.h"
#include "lib/base/crypto.h"
#include "lib/policy/hardening.h"
#include "lib/wire/ports.h"
#include "operator/model/runtime.h"
#include "operator/pod/one_pass.h"

namespace proofbox {
namespace {

Json CapabilitiesOfRoot() {
  Json names;
  for (const auto& [name, number] : check::kCapabilitiesOfRoot) names.push_back(name);
  return names;
}

}  // namespace

void SetDefault(Json& object, const std::string& key, const Json& value) {
  if (!object.contains(key)) object[key] = value;
}

void Harden(Json& pod_spec, const DefaultIds& ids, bool allow_root) {
  SetDefault(pod_spec, "automountServiceAccountToken", false);
  Json& pod = pod_spec["securityContext"];
  if (!allow_root) {
    SetDefault(pod, "runAsNonRoot", true);
    SetDefault(pod, "runAsUser", ids.user);
    SetDefault(pod, "runAsGroup", ids.group);
  }
  SetDefault(pod, "fsGroup", pod.contains("runAsGroup") ? pod["runAsGroup"] : Json(ids.group));
  SetDefault(pod, "seccompProfile", {{"type", "RuntimeDefault"}});
  for (const char* list : {"initContainers", "containers"}) {
    if (!pod_spec.contains(list)) continue;
    for (Json& container : pod_spec[list]) {
      Json& context = container["securityContext"];
      SetDefault(context, "allowPrivilegeEscalation", false);
      SetDefault(context["capabilities"], "drop", Json::array({"ALL"}));
      if (allow_root) context["capabilities"]["add"] = CapabilitiesOfRoot();
    }
  }
}

namespace {

bool IsMadeForRoot(const Json& pod) {
  const Json& first = ListAt(pod, LayoutOf(pod) == Layout::kOnePass ? "spec.containers" : "spec.initContainers");
  return !first.empty() && At(first[0], "securityContext.runAsUser") == 0;
}

bool LacksSeccompProfile(const Json& pod) { return At(pod, "spec.securityContext.seccompProfile").is_null(); }

policy::Findings FindWeaknesses(const Json& pod, bool allow_root) {
  namespace rule = policy::rule;
  policy::Findings findings;
  const policy::Field root(pod, "", findings);
  const policy::Field spec = root["spec"];
  policy::CheckHardening(spec);
  // Which capabilities are added is compared below.
  std::erase_if(findings, [allow_root](const policy::Finding& finding) {
    return allow_root && (finding.rule == rule::kRootUser || finding.path.ends_with(".capabilities.add"));
  });

  Json hardened = spec.value();
  Harden(hardened, {}, allow_root);
  if (LacksSeccompProfile(pod)) hardened["securityContext"].erase("seccompProfile");
  for (const Json& change : Json::diff(spec.value(), hardened)) {
    spec.Reject(rule::kPrivileged, TextAt(change, "op") == "add" ? "it lacks " : "it changes ", TextAt(change, "path"),
                ".");
  }
  const auto first = spec["initContainers"].Items();
  if (LayoutOf(pod) == Layout::kOnePass) {
    if (!HoldsWorkload(spec.value()))
      spec["containers"].Reject(rule::kReservedName, "a container, a hook or a probe would not wait for the guard.");
  } else if (first.empty() || first[0]["name"].Text() != kGuardContainer ||
             first[0]["startupProbe"]["httpGet"]["port"].Integer() != wire::kGatePort) {
    spec["initContainers"].Reject(rule::kReservedName, "the guard must come first, with its startup probe.");
  }
  return findings;
}

std::string ShortDigest(const Json& value) { return Digest({Dump(value)}).substr(0, 16); }

}  // namespace

PodAudit AuditPod(const Json& pod) {
  const Json& spec = At(pod, "spec");
  Json mounts = Json::array({At(spec, "volumes")});
  Json contexts = Json::array({At(spec, "securityContext")});
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : ListAt(spec, list)) {
      mounts.push_back(At(container, "volumeMounts"));
      contexts.push_back(At(container, "securityContext"));
    }
  }
  return {FindWeaknesses(pod, IsMadeForRoot(pod)), IsMadeForRoot(pod), LacksSeccompProfile(pod), ShortDigest(mounts),
          ShortDigest(contexts)};
}

}  // namespace proofbox
