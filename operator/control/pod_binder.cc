#include "operator/control/pod_binder.h"

#include <nlohmann/json.hpp>

#include "lib/kube/resources.h"
#include "operator/model/names.h"
#include "operator/render/autoscalers.h"
#include "operator/render/sandbox_pod.h"

namespace proofbox {

PodBinder::Attempt PodBinder::Choose(const Sandbox& sandbox, const Blueprint& blueprint) {
  const ObjectMeta& owner = sandbox.meta;
  PodPtr oldest;
  // A warm pod comes with volumes of its own.
  if (const auto pool = context_.cluster.pools.Find({owner.key.ns, sandbox.pool_ref});
      pool && blueprint.kept_claims.empty()) {
    for (const PodPtr& pod : context_.cluster.pods.Tagged(tag::WarmIn(pool->meta, blueprint.revision))) {
      if ((sandbox.own && !pod->takes_assignments) ||
          ((blueprint.awaits_restore || sandbox.mode == OperatingMode::kFrozen) && !pod->can_save))
        continue;
      const auto is_for_pod = [&pod](const auto& entry) { return entry.second.pod == pod->meta.key; };
      if ((!oldest || pod->meta.created < oldest->meta.created) && std::ranges::none_of(attempts_, is_for_pod)) {
        oldest = pod;
      }
    }
  }
  if (oldest) {
    return {owner.uid, oldest->meta.key, [this, owner, pod = oldest->meta, pod_template = blueprint.pod_template] {
              return context_.client.Adopt(context_.cluster.pods.resource(), pod,
                                           kube::OwnerReference(kSandboxes, owner),
                                           AutoscalerAnnotations(Json::parse(pod_template), false));
            }};
  }
  const std::string name = SandboxPodName(blueprint.policy, owner.uid);
  return {owner.uid, {owner.key.ns, name}, [this, owner, blueprint, name] {
            return context_.client.Create(
                context_.cluster.pods.resource(),
                RenderSandboxPod(blueprint, name, kSandboxes, owner, context_.settings, context_.key));
          }};
}

kube::ApiResult<> PodBinder::Bind(const Sandbox& sandbox, const Blueprint& blueprint) {
  Attempt attempt;
  {
    const std::scoped_lock lock(mutex_);
    Attempt& slot = attempts_[sandbox.meta.key];
    if (slot.sandbox_uid != sandbox.meta.uid) slot = Choose(sandbox, blueprint);
    attempt = slot;
  }
  kube::Store& pods = context_.cluster.pods.store();
  auto outcome = Remember(pods, attempt.write());
  // A throttled write was never looked at, so an earlier sending of it may still land.
  if (!outcome && (!outcome.error().refused() || outcome.error().throttled())) return outcome;
  if (!outcome) {
    // This very write may have been sent before, here or by the transport, so look before trying another pod.
    auto looked = Remember(pods, context_.client.Get(kube::kPods, attempt.pod));
    if (!looked && !looked.error().not_found()) return looked;
  }
  Forget(sandbox.meta.key);
  return outcome;
}

kube::ApiResult<> PodBinder::Settle(const ObjectKey& sandbox) {
  std::unique_lock lock(mutex_);
  const auto found = attempts_.find(sandbox);
  if (found == attempts_.end()) return {};
  const ObjectKey pod = found->second.pod;
  lock.unlock();
  auto looked = Remember(context_.cluster.pods.store(), context_.client.Get(kube::kPods, pod));
  if (!looked && !looked.error().not_found()) return looked;
  Forget(sandbox);
  return {};
}

void PodBinder::Forget(const ObjectKey& sandbox) {
  const std::scoped_lock lock(mutex_);
  attempts_.erase(sandbox);
}

}  // namespace proofbox
