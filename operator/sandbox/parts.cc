#include "operator/sandbox/parts.h"

#include <nlohmann/json.hpp>

#include "lib/api/reasons.h"
#include "lib/kube/resources.h"
#include "operator/model/names.h"
#include "operator/sandbox/render_parts.h"

namespace proofbox {
namespace {

kube::ApiResult<> CreatePvc(const Context& context, const Blueprint& blueprint, const std::string& volume,
                            const ObjectKey& key, const Json& owner) {
  // The scheduler then says that it is missing, and the user can restore it.
  if (blueprint.kept_pvcs_were_used && blueprint.kept_pvcs.contains(volume)) return {};
  for (const Json& each : Json::parse(blueprint.pvc_templates)) {
    if (TextAt(each, "metadata.name") != volume) continue;
    auto created =
        Remember(context.cluster.pvcs.store(), context.client.Create(kube::kVolumeClaims, RenderPvc(each, key, owner)));
    // The name has the pod's in it, so what stands in the way is this claim, which the watch will bring.
    if (!created && !created.error().conflict()) return created;
  }
  return {};
}

kube::ApiResult<> EnsureSlices(const Context& context, const ObjectMeta& sandbox,
                               const std::vector<std::string>& addresses, bool ready) {
  kube::Cache<Part>& cache = context.cluster.endpoint_slices;
  auto unwanted = cache.Tagged(tag::OwnedBy(sandbox));
  for (const std::string& address : addresses) {
    const Json desired = RenderEndpointSlice(sandbox, address, ready);
    const Part wanted = ReadPart(desired);
    const auto stored = cache.Find(wanted.meta.key);
    std::erase_if(unwanted, [&wanted](const auto& slice) { return slice->meta.key == wanted.meta.key; });
    if (stored && stored->revision == wanted.revision) continue;
    if (auto applied = Remember(cache.store(), context.client.Apply(kube::kEndpointSlices, desired)); !applied)
      return applied;
  }
  for (const auto& slice : unwanted) {
    if (auto deleted = context.Delete(kube::kEndpointSlices, slice->meta); !deleted) return deleted;
  }
  return {};
}

}  // namespace

kube::ApiResult<> EnsurePvcs(const Context& context, const Pod& pod, const Resolution& blueprint,
                             const ObjectMeta* sandbox) {
  for (const auto& [volume, name] : *pod.pvc_names) {
    const ObjectKey key{pod.meta.key.ns, name};
    const Json owner =
        sandbox != nullptr ? kube::OwnerReference(kSandboxes, *sandbox) : kube::OwnerReference(kube::kPods, pod.meta);
    const auto stored = context.cluster.pvcs.Find(key);
    kube::ApiResult<> done;
    if (!stored && !pod.released()) {
      if (blueprint && blueprint->revision == pod.revision) done = CreatePvc(context, *blueprint, volume, key, owner);
    } else if (sandbox != nullptr && (!stored || stored->owner_uid == pod.meta.uid || stored->owner_uid.empty())) {
      // One with no owner has come back from a backup.
      const Json patch = {{"metadata", {{"ownerReferences", Json::array({owner})}}}};
      done = Remember(context.cluster.pvcs.store(), context.client.Patch(kube::kVolumeClaims, key, patch));
      if (!done && done.error().not_found() && pod.released()) {
        // It may have gone with its pod, and then the status must name neither.
        if (const auto still = context.client.Get(kube::kPods, pod.meta.key); !still)
          return tl::unexpected(still.error());
      }
    }
    if (!done && !done.error().not_found()) return done;
  }
  return {};
}

kube::ApiResult<> EnsureService(const Context& context, const Sandbox& sandbox, SandboxStatus& status) {
  kube::Cache<Part>& cache = context.cluster.sandbox_services;
  const ObjectKey key{sandbox.meta.key.ns, ServiceNameOf(sandbox.meta.key.name)};
  const auto stored = cache.Find(key);
  if (stored && stored->owner_uid.empty() && sandbox.service) {  // it has come back from a backup
    const Json owners = Json::array({kube::OwnerReference(kSandboxes, sandbox.meta)});
    return context.Edit(kube::kServices, cache.store(), stored->meta, {{"metadata", {{"ownerReferences", owners}}}});
  }
  const bool has_one = stored && stored->owner_uid == sandbox.meta.uid;
  status.service_fqdn.clear();
  if (!sandbox.service || !sandbox.refusal.empty()) {
    return EnsureSlices(context, sandbox.meta, {}, false).and_then([&] {
      return has_one ? context.Delete(kube::kServices, stored->meta) : kube::ApiResult<>();
    });
  }
  // Never applied, which would take over a Service of the user's.
  if (auto made =
          has_one ? kube::ApiResult<>()
                  : Remember(cache.store(), context.client.Create(kube::kServices, RenderSandboxService(sandbox.meta)));
      !made) {
    const Cause why = made.error().conflict()
                          ? Cause{reason::kServiceNameTaken, Cat("Another Service is called ", Quote(key.name), ".")}
                          : RefusalOf(made, "Service").value_or(Cause{reason::kStarting, "Its Service is being made."});
    if (IsTrue(status.conditions, kReady)) {
      const Condition* earlier = FindCondition(sandbox.status.conditions, kReady);
      const TimePoint since = earlier != nullptr && earlier->status == Truth::kFalse ? earlier->since : context.now();
      SetCondition(status.conditions, {kReady, Truth::kFalse, why, since, sandbox.meta.generation});
    }
    return made;
  }
  status.service_fqdn = Cat(key.name, ".", key.ns, ".svc.", context.settings.cluster_domain);
  return EnsureSlices(context, sandbox.meta, status.pod_ips, IsTrue(status.conditions, kReady));
}

}  // namespace proofbox
