#include "operator/control/pool_controller.h"

#include <nlohmann/json.hpp>

#include "lib/base/crypto.h"
#include "lib/kube/resources.h"
#include "operator/control/parts.h"
#include "operator/model/names.h"
#include "operator/plan/plan_pool.h"
#include "operator/render/sandbox_pod.h"

namespace proofbox {
namespace {

// A create whose reply is lost may leave a pod too many, which the next plan deletes.
kube::ApiResult<> CreatePod(const Context& context, const SandboxPool& pool, const Blueprint& blueprint) {
  const std::string name = SandboxPodName(blueprint.policy, context.unique());
  const Json pod = RenderSandboxPod(blueprint, name, kSandboxPools, pool.meta, context.settings, context.key);
  auto created = Remember(context.cluster.pods.store(), context.client.Create(context.cluster.pods.resource(), pod));
  if (!created) {  // the name differs with each try, and would make the condition change each time
    std::string& message = created.error().message;
    if (const auto at = message.find(Quote(name) + " "); at != std::string::npos) message.erase(at, name.size() + 3);
  }
  return created;
}

}  // namespace

kube::ApiResult<kube::Recheck> ReconcilePool(const Context& context, const ObjectKey& key) {
  const auto pool = context.cluster.pools.Find(key);
  if (!pool || pool->meta.deleting) {
    context.metrics.ForgetPool(key);
    return std::nullopt;
  }
  const PodFacts facts = context.FactsFor(*pool);
  PoolPlan plan = PlanPool(*pool, facts);
  if (const auto deleted = context.DeletePods(plan.deletions); !deleted) return tl::unexpected(deleted.error());
  kube::ApiResult<> created;
  for (int i = 0; i < plan.creations && created; ++i) created = CreatePod(context, *pool, *facts.blueprint);
  if (plan.creations > 0) plan = PlanPool(*pool, context.FactsFor(*pool, RefusalOf(created)));
  for (const PodPtr& pod : std::vector(plan.kept)) {
    const auto claimed = EnsureClaims(context, *pod, facts.blueprint, nullptr);
    if (claimed) continue;
    created = claimed;
    plan = PlanPool(*pool, context.FactsFor(*pool, RefusalOf(claimed, "volume claim")));
    break;
  }

  context.metrics.SetPool(*pool, plan.status);
  if (plan.status != pool->status) {
    const auto written = context.WriteStatus(kSandboxPools, context.cluster.pools.store(), pool->meta,
                                             ToJson(plan.status), pool->status.conditions, plan.status.conditions);
    if (!written) return tl::unexpected(written.error());
  }
  if (!created) return tl::unexpected(created.error());
  return context.RecheckAt(plan.look_again);
}

}  // namespace proofbox
