#include "operator/pool/plan_pool.h"

#include <algorithm>

#include "lib/api/reasons.h"
#include "operator/model/names.h"
#include "operator/model/pod_state.h"
#include "operator/pool/plan_pool_size.h"
#include "operator/sandbox/slow_start.h"

namespace proofbox {
namespace {

// Those that can be handed out first, the current before the older, then the oldest, which are nearest to being usable.
void SortByWorth(std::vector<PodPtr>& pods, const Resolution& blueprint) {
  const auto rank = [&blueprint](const Pod& pod) {
    const bool fits = !blueprint || pod.revision == blueprint->revision;
    return std::tuple(!fits, !IsUsable(pod), blueprint && pod.operator_version != blueprint->operator_version,
                      pod.meta.created, std::string_view(pod.meta.key.name));
  };
  std::sort(pods.begin(), pods.end(), [&rank](const PodPtr& a, const PodPtr& b) { return rank(*a) < rank(*b); });
}

bool IsCurrent(const Pod& pod, const Blueprint& blueprint) {
  return pod.revision == blueprint.revision && pod.operator_version == blueprint.operator_version;
}

// Older pods go a quarter of the pool at a time, as new ones become usable, so a template that fails costs only
// that quarter.
void Roll(int replicas, const Blueprint& blueprint, std::vector<PodPtr>& kept, std::vector<PodPtr>& deletions) {
  auto spare = std::max(1, replicas / 4) - replicas +
               std::ranges::count_if(kept, [](const PodPtr& pod) { return IsUsable(*pod); });
  for (auto pod = kept.end(); pod != kept.begin();) {
    --pod;
    if (IsCurrent(**pod, blueprint) || (IsUsable(**pod) && spare-- <= 0)) continue;
    deletions.push_back(*pod);
    pod = kept.erase(pod);
  }
}

// Starting and terminating pods both load a node, so both count against `most_in_flight`.
void Refill(int replicas, int most_in_flight, const Blueprint& blueprint, std::ptrdiff_t all_pods, PoolPlan& plan) {
  Roll(replicas, blueprint, plan.kept, plan.deletions);
  auto in_flight = all_pods;
  for (const PodPtr& pod : plan.kept) {
    if (IsCurrent(*pod, blueprint)) ++plan.status.updated_replicas;
    if (IsUsable(*pod)) --in_flight;
    if (IsUsable(*pod) && pod->revision == blueprint.revision) ++plan.status.ready_replicas;
  }
  plan.creations = static_cast<int>(
      std::max<std::ptrdiff_t>(0, std::min(replicas - std::ssize(plan.kept), most_in_flight - in_flight)));
}

Cause WhyNotFull(const PodFacts& facts, const std::vector<PodPtr>& kept) {
  if (facts.refusal) return *facts.refusal;
  for (const PodPtr& pod : kept) {
    if (const auto problem = ProblemOf(*pod) ? ProblemOf(*pod) : ExplainSlowStart(*pod, facts).cause) {
      return {problem->reason, Cat("Pod ", pod->meta.key.name, ": ", problem->message)};
    }
  }
  return facts.supervisor_problem.value_or(Cause{reason::kFilling, "Pods are starting and being verified."});
}

int Within(const policy::Boundary* limit, int replicas) {
  const std::int64_t most = limit != nullptr ? limit->max_pool_replicas.value_or(0) : replicas;
  return static_cast<int>(std::clamp<std::int64_t>(most, 0, std::max(replicas, 0)));
}

void ChooseSize(const SandboxPool& pool, const PodFacts& facts, const PoolDemand& demand, PoolPlan& plan) {
  plan.status.desired_replicas = pool.replicas;
  if (!pool.autoscale) return;
  const policy::Boundary* limit = facts.bounds.OnPoolReplicas();
  const AutoscaleRange range{pool.autoscale->min, Within(limit, pool.autoscale->max)};
  // A pool that had a fixed size until now shrinks from there, and not at once.
  const PoolSize last{pool.status.desired_replicas, pool.status.autoscale.value_or(AutoscaleStatus())};
  PoolSize size = PlanPoolSize(range, last, demand, facts.now);
  if (limit != nullptr && range.max < pool.autoscale->max && size.why != last.why &&
      size.why.cause.reason == reason::kAtMaximum)
    size.why.cause.message += Cat(" SandboxBoundary ", Quote(limit->name), " keeps the pool to ", range.max, ".");
  plan.status.desired_replicas = size.replicas;
  plan.status.autoscale = size.why;
  if (size.replicas > range.min || size.why.cause.reason == reason::kAtMaximum)
    plan.look_again = facts.now + kShrinkPeriod;
}

}  // namespace

PoolPlan PlanPool(const SandboxPool& pool, const PodFacts& facts, const PoolDemand& demand) {
  PoolPlan plan;
  ChooseSize(pool, facts, demand, plan);
  const policy::Boundary* limit = facts.bounds.OnPoolReplicas();
  const int desired = plan.status.desired_replicas, replicas = Within(limit, desired);
  const auto look_again = [&plan](TimePoint time) { plan.look_again = std::min(plan.look_again.value_or(time), time); };
  std::vector<PodPtr> pods = facts.pods;
  // On a node that has died, a pod stays terminating until someone removes the node.
  std::erase_if(pods, [&facts](const PodPtr& pod) { return pod->meta.deleting && pod->meta.gone_by <= facts.now; });
  SortByWorth(pods, facts.blueprint);

  for (const PodPtr& pod : pods) {
    if (pod->meta.deleting) {
      look_again(pod->meta.gone_by);
      continue;
    }
    ++plan.status.replicas;
    // Without a blueprint nothing could take a pod's place, so pods are kept, but not counted as ready.
    const bool breached = pod->verdict && pod->verdict->breach;
    const auto replace_at = facts.blueprint || breached
                                ? ReplacementTime(*pod, FindCondition(pool.status.conditions, kReady))
                                : std::nullopt;
    const bool due = replace_at && *replace_at <= facts.now;
    (due || std::ssize(plan.kept) >= replicas ? plan.deletions : plan.kept).push_back(pod);
    if (replace_at && !due) look_again(*replace_at);
    if (const auto overdue_at = ExplainSlowStart(*pod, facts).look_again) look_again(*overdue_at);
  }
  if (facts.blueprint) Refill(replicas, pool.max_pods_starting, *facts.blueprint, std::ssize(pods), plan);

  const bool full = facts.blueprint && !facts.refusal && plan.status.ready_replicas == desired &&
                    plan.status.updated_replicas == desired;
  Cause cause = facts.blueprint ? WhyNotFull(facts, plan.kept) : facts.blueprint.error();
  if (full) cause = {reason::kPoolFull, "Every pod is verified and ready to be claimed."};
  if (limit != nullptr && replicas < desired && cause.reason == reason::kFilling) {
    cause = {reason::kExceedsBoundary,
             Cat("SandboxBoundary ", Quote(limit->name), " keeps the pool to ", replicas, " pods.")};
  }
  plan.status.conditions = pool.status.conditions;
  SetCondition(plan.status.conditions,
               {kReady, full ? Truth::kTrue : Truth::kFalse, cause, facts.now, pool.meta.generation});
  plan.status.layout_reason = pool.workload.why_not_one_pass;
  plan.status.layout = plan.status.layout_reason.empty() ? Layout::kOnePass : Layout::kSidecar;
  plan.status.selector = Cat(label::kPool, "=", ShortName(pool.meta.key.name), ",", label::kUnclaimed, "=true");
  return plan;
}

}  // namespace proofbox
