#include "operator/control/sandbox_controller.h"

#include <nlohmann/json.hpp>

#include "operator/model/names.h"
#include "operator/plan/plan_sandbox.h"

namespace proofbox {

void SandboxController::NoteArrival(const Sandbox& sandbox) {
  if (!sandbox.status.released_at.empty()) return;
  const std::scoped_lock lock(mutex_);
  arrivals_[sandbox.meta.key] = SteadyTime();
}

std::optional<Instant> SandboxController::TakeArrival(const ObjectKey& key) {
  const std::scoped_lock lock(mutex_);
  const auto entry = arrivals_.extract(key);
  return entry ? std::optional(entry.mapped()) : std::nullopt;
}

kube::ApiResult<kube::Recheck> SandboxController::Reconcile(const ObjectKey& key) {
  const auto sandbox = context_.cluster.sandboxes.Find(key);
  if (!sandbox || sandbox->meta.deleting) {  // the garbage collector takes its pod
    binder_.Forget(key);
    TakeArrival(key);
    return std::nullopt;
  }
  const PodFacts facts = context_.FactsFor(*sandbox);
  SandboxPlan plan = PlanSandbox(*sandbox, facts);
  if (!facts.pods.empty()) binder_.Forget(key);
  kube::ApiResult<> bound;
  if (plan.needs_pod) {
    bound = binder_.Bind(*sandbox, *facts.blueprint);
    const auto refusal = RefusalOf(bound);
    if (!bound && !refusal) return tl::unexpected(bound.error());
    plan = PlanSandbox(*sandbox, context_.FactsFor(*sandbox, refusal));
  }
  if (const auto deleted = context_.DeletePods(plan.deletions); !deleted) return tl::unexpected(deleted.error());

  kube::ApiResult<> written;
  if (plan.status != sandbox->status) {
    written = context_.WriteStatus(kSandboxes, context_.cluster.sandboxes.store(), sandbox->meta, ToJson(plan.status),
                                   sandbox->status.conditions, plan.status.conditions);
  }
  // After the status, which keeps the evidence, but whether or not that was written.
  if (plan.stop) {
    if (const auto deleted = context_.DeletePods({plan.stop}); !deleted) return tl::unexpected(deleted.error());
  }
  if (!written) return tl::unexpected(written.error());
  if (const auto current = plan.remove ? context_.cluster.sandboxes.Find(key) : nullptr;
      current && current->meta.uid == sandbox->meta.uid) {
    const auto deleted = context_.client.Delete(kSandboxes, current->meta);
    if (!deleted && !deleted.error().not_found()) return tl::unexpected(deleted.error());
  }
  if (IsTrue(plan.status.conditions, kReady)) {
    if (const auto arrived = TakeArrival(key)) {
      context_.metrics.ObserveClaim(*plan.status.launch, SteadyTime() - *arrived);
    }
  }
  if (!bound) return tl::unexpected(bound.error());
  return RecheckAt(plan.look_again);
}

}  // namespace proofbox
