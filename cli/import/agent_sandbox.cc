#include "cli/import/import.h"
#include "lib/api/labels.h"

namespace proofbox::cli {
namespace {

using policy::Field;

void Carry(const Field& from, std::initializer_list<const char*> keys, Json& into) {
  for (const char* key : keys) {
    if (from[key].present()) into[key] = from[key].value();
  }
}

Json NewObject(const char* kind, const Field& source) {
  Json object = {{"apiVersion", kApiVersion}, {"kind", kind}, {"metadata", Json::object()}, {"spec", Json::object()}};
  Carry(source["metadata"], {"name", "generateName", "namespace", "labels", "annotations"}, object["metadata"]);
  for (const char* key : {"ownerReferences", "finalizers"}) {
    if (source["metadata"][key].present()) source["metadata"][key].Reject(kDropped, "these belong to the old object.");
  }
  if (object["metadata"].contains("annotations") && object["metadata"]["annotations"].is_object()) {
    object["metadata"]["annotations"].erase("kubectl.kubernetes.io/last-applied-configuration");
  }
  return object;
}

// The first of a kind, in the namespace of `near`, that has this text at this path.
const Json* Find(const Manifests& all, const Field& near, const char* kind, const char* path, const std::string& text) {
  for (const Manifest& each : all.read) {
    const Json& object = each.object();
    if (TextAt(object, "kind") == kind && TextAt(object, path) == text &&
        TextAt(object, "metadata.namespace") == near["metadata"]["namespace"].Text())
      return &object;
  }
  return nullptr;
}

// The SandboxTemplate of a claim, if it is among the files.
const Json* TemplateOf(const Json& claim, const Manifests& all) {
  if (TextAt(claim, "kind") != "SandboxClaim") return nullptr;
  policy::Findings unused;
  const Field near(claim, "", unused);
  const Json* pool = Find(all, near, "SandboxWarmPool", "metadata.name", TextAt(claim, "spec.warmPoolRef.name"));
  const std::string name = TextAt(pool != nullptr ? *pool : claim, "spec.sandboxTemplateRef.name");
  return Find(all, near, "SandboxTemplate", "metadata.name", name);
}

// A Sandbox's variables go to one container, which is its pool's first.
void CarryVariables(const Field& variables, const Json* its_template, Json& into) {
  const Json& containers =
      its_template != nullptr ? ListAt(*its_template, "spec.podTemplate.spec.containers") : Json::array();
  for (const Field& variable : variables.Items()) {
    ReportOthers(variable, {"name", "value", "containerName"});
    const Field container = variable["containerName"];
    if (!container.Text().empty() && (containers.empty() || TextAt(containers[0], "name") != container.Text())) {
      container.Reject(kDropped, "a Sandbox's variables go to its pool's first container, so this one is left out.");
      continue;
    }
    Carry(variable, {"name", "value"}, into["env"].emplace_back(Json::object()));
  }
}

Json PoolOf(const Field& source, const Json& its_template, const Json& replicas) {
  Json pool = NewObject("SandboxPool", source);
  pool["spec"]["replicas"] = replicas;
  for (const char* key : {"podTemplate", "volumeClaimTemplates"}) {
    if (const Json& value = At(At(its_template, "spec"), key); !value.is_null()) pool["spec"][key] = value;
  }
  return pool;
}

Json FromSandbox(const Field& source) {
  const Field spec = source["spec"];
  Expect(spec, {"replicas"}, "number");
  Json sandbox = NewObject("Sandbox", source);
  Carry(spec, {"podTemplate", "volumeClaimTemplates", "service", "operatingMode", "shutdownTime", "shutdownPolicy"},
        sandbox["spec"]);
  ReportOthers(spec, {"podTemplate", "volumeClaimTemplates", "service", "operatingMode", "shutdownTime",
                      "shutdownPolicy", "replicas"});
  if (spec["replicas"].Integer() == 0) sandbox["spec"]["operatingMode"] = "Suspended";
  sandbox["spec"]["podReplacementPolicy"] = "Recreate";
  if (!spec["service"].present() && source["apiVersion"].Text().ends_with("v1alpha1"))
    sandbox["spec"]["service"] = true;
  return sandbox;
}

// A template that no warm pool uses becomes a pool of none, which claims can still name.
Json FromTemplate(const Field& source, const Manifests& all) {
  const Field spec = source["spec"];
  ReportOthers(spec, {"podTemplate", "volumeClaimTemplates", "networkPolicy", "networkPolicyManagement", "service",
                      "envVarsInjectionPolicy"});
  if (spec["service"].IsTrue() && std::ranges::none_of(all.read, [&](const Manifest& each) {
        return TemplateOf(each.object(), all) == &source.value();
      }))
    spec["service"].Reject(kDropped, "here each Sandbox asks for its own. Set `service: true` on those of this pool.");
  if (spec["envVarsInjectionPolicy"].present() && spec["envVarsInjectionPolicy"].Text() != "Overrides")
    spec["envVarsInjectionPolicy"].Reject(kWidened, "any Sandbox of this pool can now set or replace its variables.");
  spec["networkPolicy"].Reject(
      kDropped,
      "its pods get what the namespace's SandboxPolicy \"default\" allows, or else no network. "
      "List their hosts and ingress in a policy.");
  const bool pooled = Find(all, source, "SandboxWarmPool", "spec.sandboxTemplateRef.name",
                           source["metadata"]["name"].Text()) != nullptr;
  for (const char* key : {"labels", "annotations"}) {
    if (pooled && source["metadata"][key].present())
      source["metadata"][key].Reject(kDropped, "a pool has its warm pool's.");
  }
  return pooled ? Json() : PoolOf(source, source.value(), 0);
}

Json FromWarmPool(const Field& source, const Manifests& all) {
  const Field spec = source["spec"];
  ReportOthers(spec, {"replicas", "sandboxTemplateRef"});
  const Field name = spec["sandboxTemplateRef"]["name"];
  if (const Json* found = Find(all, source, "SandboxTemplate", "metadata.name", name.Text())) {
    return PoolOf(source, *found, spec["replicas"].present() ? spec["replicas"].value() : Json(1));
  }
  name.Reject(kDropped, "this SandboxTemplate is not among the files, so there is no pool. Import them together.");
  return nullptr;
}

Json FromClaim(const Field& source, const Manifests& all) {
  const Field spec = source["spec"];
  const Field lifecycle = spec["lifecycle"];
  ReportOthers(spec, {"warmPoolRef", "sandboxTemplateRef", "lifecycle", "env"});
  Expect(spec, {"env"}, "array");
  ReportOthers(lifecycle, {"shutdownTime", "shutdownPolicy", "ttlSecondsAfterFinished"});
  Expect(spec, {"lifecycle"}, "object");
  Expect(lifecycle, {"ttlSecondsAfterFinished"}, "number");
  const std::string template_name = spec["sandboxTemplateRef"]["name"].Text();
  const Json* pool = template_name.empty()
                         ? nullptr
                         : Find(all, source, "SandboxWarmPool", "spec.sandboxTemplateRef.name", template_name);
  if (!template_name.empty() && pool == nullptr &&
      Find(all, source, "SandboxTemplate", "metadata.name", template_name) == nullptr) {
    spec["sandboxTemplateRef"].Reject(kDropped,
                                      "its pool is not among the files, so poolRef has the template's name. Check it.");
  }

  Json sandbox = NewObject("Sandbox", source);
  Json& into = sandbox["spec"];
  into["poolRef"]["name"] = spec["warmPoolRef"].present() ? spec["warmPoolRef"]["name"].Text()
                            : pool != nullptr             ? TextAt(*pool, "metadata.name")
                                                          : template_name;
  const Json* its_template = TemplateOf(source.value(), all);
  CarryVariables(spec["env"], its_template, into);
  if (its_template != nullptr && IsTrueAt(*its_template, "spec.service")) into["service"] = true;
  Carry(lifecycle, {"shutdownTime", "shutdownPolicy"}, into);
  if (lifecycle["shutdownPolicy"].Text() == "DeleteForeground") into["shutdownPolicy"] = "Delete";
  if (const auto seconds = lifecycle["ttlSecondsAfterFinished"].Integer())
    into["ttlAfterFinished"] = Cat(*seconds, "s");
  return sandbox;
}

}  // namespace

Json FromAgentSandbox(const Field& source, const Manifests& all) {
  const std::string kind = source["kind"].Text();
  if (kind == "Sandbox") return FromSandbox(source);
  if (kind == "SandboxTemplate") return FromTemplate(source, all);
  if (kind == "SandboxWarmPool") return FromWarmPool(source, all);
  if (kind == "SandboxClaim") return FromClaim(source, all);
  source["kind"].Reject(kDropped, "Proofbox has nothing like it.");
  return nullptr;
}

}  // namespace proofbox::cli
