#include "operator/plan/plan_pool.h"

#include <algorithm>

#include "lib/api/reasons.h"
#include "operator/model/names.h"
#include "operator/model/pod_state.h"

namespace proofbox {
namespace {

// Usable pods first, then the oldest, which are nearest to being usable.
bool WorthMore(const PodPtr& a, const PodPtr& b) {
  if (IsUsable(*a) != IsUsable(*b)) return IsUsable(*a);
  return a->meta.created != b->meta.created ? a->meta.created < b->meta.created : a->meta.key < b->meta.key;
}

Cause WhyNotFull(const PodFacts& facts, const std::vector<PodPtr>& kept) {
  if (facts.refusal) return *facts.refusal;
  for (const PodPtr& pod : kept) {
    if (const auto trouble = TroubleOf(*pod)) {
      return {trouble->reason, Cat("Pod ", pod->meta.key.name, ": ", trouble->message)};
    }
  }
  return facts.supervisor_trouble.value_or(Cause{reason::kFilling, "Pods are starting and being verified."});
}

}  // namespace

PoolPlan PlanPool(const SandboxPool& pool, const PodFacts& facts) {
  PoolPlan plan;
  const policy::Boundary* limit = facts.bounds.OnPoolReplicas();
  const int replicas = static_cast<int>(std::clamp<std::int64_t>(
      limit != nullptr ? limit->max_pool_replicas.value_or(0) : pool.replicas, 0, std::max(pool.replicas, 0)));
  const auto look_again = [&plan](TimePoint time) { plan.look_again = std::min(plan.look_again.value_or(time), time); };
  std::vector<PodPtr> pods = facts.pods;
  // On a node that has died, a pod stays terminating until someone removes the node.
  std::erase_if(pods, [&facts](const PodPtr& pod) { return pod->meta.deleting && pod->meta.gone_by <= facts.now; });
  std::sort(pods.begin(), pods.end(), WorthMore);
  std::vector<PodPtr> kept;
  for (const PodPtr& pod : pods) {
    if (pod->meta.deleting) {
      look_again(pod->meta.gone_by);
      continue;
    }
    ++plan.status.replicas;
    const auto replace_at = ReplacementTime(*pod, FindCondition(pool.status.conditions, kReady));
    // Without a blueprint nothing could take a pod's place, so pods are kept, but not counted as ready.
    const bool outdated =
        facts.blueprint && (pod->revision != facts.blueprint->revision || (replace_at && *replace_at <= facts.now));
    if (outdated || std::ssize(kept) >= replicas) {
      plan.deletions.push_back(pod);
      continue;
    }
    kept.push_back(pod);
    if (!facts.blueprint) continue;
    ++plan.status.updated_replicas;
    if (IsUsable(*pod)) ++plan.status.ready_replicas;
    if (replace_at) look_again(*replace_at);
  }
  if (facts.blueprint) {
    const int in_flight = static_cast<int>(pods.size()) - plan.status.ready_replicas;
    plan.creations = std::max(0, std::min(replicas - static_cast<int>(kept.size()), kMostPodsInFlight - in_flight));
  }

  const bool full = facts.blueprint && plan.status.ready_replicas == pool.replicas;
  Cause cause = facts.blueprint ? WhyNotFull(facts, kept) : facts.blueprint.error();
  if (full) cause = {reason::kPoolFull, "Every pod is verified and ready to be claimed."};
  if (limit != nullptr && replicas < pool.replicas && cause.reason == reason::kFilling) {
    cause = {reason::kExceedsBoundary,
             Cat("SandboxBoundary ", Quote(limit->name), " keeps the pool to ", replicas, " pods.")};
  }
  plan.status.conditions = pool.status.conditions;
  SetCondition(plan.status.conditions,
               {kReady, full ? Truth::kTrue : Truth::kFalse, cause, facts.now, pool.meta.generation});
  plan.status.selector = Cat(label::kPool, "=", ShortName(pool.meta.key.name));
  return plan;
}

}  // namespace proofbox
