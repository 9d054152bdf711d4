#include "operator/pool/pool_controller.h"

#include <nlohmann/json.hpp>

#include "lib/base/crypto.h"
#include "lib/kube/resources.h"
#include "operator/model/names.h"
#include "operator/pod/sandbox_pod.h"
#include "operator/sandbox/expiry.h"
#include "operator/sandbox/parts.h"

namespace proofbox {
namespace {

constexpr int kLargestBatch = 16;
// Each claim changes a pool's counts twice, and under steady claims those writes would be a third of all.
constexpr Duration kBetweenStatusWrites = 1s;

// A create whose reply is lost may leave a pod too many, which the next plan deletes.
kube::ApiResult<> CreatePod(const Context& context, const SandboxPool& pool, const Blueprint& blueprint) {
  const std::string name = SandboxPodName(blueprint.policy, context.unique());
  const Json pod = RenderSandboxPod(blueprint, name, kSandboxPools, pool.meta, context.settings, context.key);
  const ObjectKey key{pool.meta.key.ns, name};
  context.cluster.demand.NoteStart(key, context.now());
  auto created = Remember(context.cluster.pods.store(), context.client.Create(context.cluster.pods.resource(), pod));
  if (!created) {
    context.cluster.demand.NoteEndOfStart(key, std::nullopt, context.now());
    // The name differs with each try, and would make the condition change each time.
    std::string& message = created.error().message;
    if (const auto at = message.find(Quote(name) + " "); at != std::string::npos) message.erase(at, name.size() + 3);
  }
  return created;
}

}  // namespace

PoolController::Pace& PoolController::PaceOf(const ObjectKey& key) {
  const std::scoped_lock lock(mutex_);
  return paces_[key];
}

kube::ApiResult<> PoolController::CreateBatch(const SandboxPool& pool, const Blueprint& blueprint, int wanted) {
  int& batch_size = PaceOf(pool.meta.key).batch_size;
  std::vector<kube::ApiResult<>> outcomes(std::min(wanted, batch_size));
  context_.run_at_once(outcomes.size(), [&](std::size_t i) { outcomes[i] = CreatePod(context_, pool, blueprint); });
  const auto failed = std::ranges::find_if(outcomes, [](const kube::ApiResult<>& each) { return !each; });
  if (failed != outcomes.end()) {
    batch_size = 1;
    return *failed;
  }
  if (wanted >= batch_size) batch_size = std::min(2 * batch_size, kLargestBatch);
  return {};
}

kube::ApiResult<> PoolController::Act(const SandboxPool& pool, const PodFacts& facts, const PoolPlan& plan,
                                      std::optional<Cause>& refusal) {
  std::vector<PodPtr> deletions = plan.deletions;
  deletions.resize(std::min<std::size_t>(deletions.size(), kLargestBatch));
  kube::ApiResult<> done = context_.DeletePods(deletions);
  refusal = RefusalOf(done, "deletion of a pod");
  // The watch brings the next pass.
  if (!done || deletions.size() < plan.deletions.size()) return done;

  if (plan.creations > 0) done = CreateBatch(pool, *facts.blueprint, plan.creations);
  refusal = RefusalOf(done);
  for (const PodPtr& pod : context_.cluster.pods.Tagged(tag::OwnedBy(pool.meta))) {
    if (pod->meta.deleting || std::ranges::count(deletions, pod) > 0) continue;
    if (auto claimed = EnsurePvcs(context_, *pod, facts.blueprint, nullptr); !claimed) {
      refusal = RefusalOf(claimed, "volume claim");
      return claimed;
    }
  }
  return done;
}

kube::ApiResult<kube::Recheck> PoolController::Publish(const SandboxPool& pool, const PoolStatus& status) {
  context_.metrics.SetPool(pool.meta.key, status);
  if (status == pool.status) return std::nullopt;
  TimePoint& written_at = PaceOf(pool.meta.key).status_written_at;
  const Condition* stored = FindCondition(pool.status.conditions, kReady);
  const bool answers_an_edit = stored == nullptr || stored->observed_generation != pool.meta.generation;
  const TimePoint now = context_.now(), due = written_at + kBetweenStatusWrites;
  if (!answers_an_edit && now >= written_at && now < due) return context_.RecheckAt(due);
  return context_
      .WriteStatus(kSandboxPools, context_.cluster.pools.store(), pool.meta, ToJson(status), pool.status.conditions,
                   status.conditions)
      .map([&] {
        written_at = now;
        return kube::Recheck();
      });
}

kube::ApiResult<kube::Recheck> PoolController::Reconcile(const ObjectKey& key) {
  const auto pool = context_.cluster.pools.Find(key);
  if (!pool || pool->meta.deleting) {
    context_.metrics.ForgetPool(key);
    context_.cluster.demand.Forget(key);
    const std::scoped_lock lock(mutex_);
    paces_.erase(key);
    return std::nullopt;
  }
  const PoolDemand demand = context_.cluster.demand.Of(key, context_.now());
  const PodFacts facts = context_.FactsFor(*pool);
  PoolPlan plan = PlanPool(*pool, facts, demand);
  std::optional<Cause> refusal;
  const kube::ApiResult<> done = Act(*pool, facts, plan, refusal);
  if (!done && !refusal) return tl::unexpected(done.error());
  const bool has_created = plan.creations > 0 && std::ssize(plan.deletions) <= kLargestBatch;
  if (has_created || refusal) plan = PlanPool(*pool, context_.FactsFor(*pool, refusal), demand);

  auto status_due = Publish(*pool, plan.status);
  if (!status_due) return status_due;
  if (!done) return tl::unexpected(done.error());
  return has_created && plan.creations > 0 ? 0ms : Least(*status_due, context_.RecheckAt(plan.look_again));
}

}  // namespace proofbox
