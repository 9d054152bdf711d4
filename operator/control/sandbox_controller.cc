#include "operator/control/sandbox_controller.h"

#include <nlohmann/json.hpp>

#include "lib/api/reasons.h"
#include "lib/kube/resources.h"
#include "operator/control/parts.h"
#include "operator/model/names.h"
#include "operator/plan/plan_assignment.h"
#include "operator/plan/plan_sandbox.h"

namespace proofbox {
namespace {

constexpr Duration kQuietWhileApplying = 500ms;

// Somebody's finalizer can keep a deleted Sandbox, and so its pod, for any time.
kube::ApiResult<kube::Recheck> Linger(const Context& context, const Sandbox& sandbox) {
  const auto& end = sandbox.status.expires_at;
  const bool expired = end && *end <= context.now();
  std::vector<PodPtr> pods = context.cluster.pods.Tagged(tag::OwnedBy(sandbox.meta));
  std::erase_if(pods, [expired](const PodPtr& pod) {
    return pod->meta.deleting || !(expired || (pod->verdict && pod->verdict->breach == OnBreach::kStop));
  });
  return context.DeletePods(pods).map([&] { return context.RecheckAt(expired ? std::nullopt : end); });
}

// A cached status can be from before another leader gave the Sandbox the very pod that now seems one too many.
kube::ApiResult<> ConfirmBinding(const Context& context, const Sandbox& sandbox, const std::vector<PodPtr>& doomed) {
  if (std::ranges::none_of(doomed, &Pod::released)) return {};
  const auto stored = context.client.Get(kSandboxes, sandbox.meta.key);
  if (stored && ReadMeta(*stored).version == sandbox.meta.version) return {};
  return Remember(context.cluster.sandboxes.store(), stored).and_then([]() -> kube::ApiResult<> {
    return tl::unexpected(kube::ApiError{409, "the Sandbox has changed"});
  });
}

}  // namespace

void SandboxController::NoteArrival(const Sandbox& sandbox) {
  if (!IsWaitingForPod(sandbox)) return;
  const std::scoped_lock lock(mutex_);
  arrivals_[sandbox.meta.key] = SteadyTime();
}

std::optional<Instant> SandboxController::TakeArrival(const ObjectKey& key) {
  const std::scoped_lock lock(mutex_);
  const auto entry = arrivals_.extract(key);
  return entry ? std::optional(entry.mapped()) : std::nullopt;
}

PodFacts SandboxController::Gather(const Sandbox& sandbox, const std::optional<Cause>& refusal) {
  if (!NeedsAssignment(sandbox)) return context_.FactsFor(sandbox, refusal);
  const SecretReader::SecretsPtr secrets = assigner_.SecretsOf(sandbox);
  PodFacts facts = context_.FactsFor(sandbox, refusal);
  // No pod comes first: the kubelet would give a cold one its variables from any Secret, labelled or not.
  if (facts.blueprint && secrets->trouble) facts.blueprint = tl::unexpected(*secrets->trouble);
  if (const PodPtr pod = BoundPod(sandbox, facts.pods)) facts.assignment = assigner_.Assign(sandbox, *pod, *secrets);
  return facts;
}

kube::ApiResult<SandboxPlan> SandboxController::Provide(const Sandbox& sandbox, kube::ApiResult<>& provided) {
  PodFacts facts = Gather(sandbox);
  if (MissesItsPod(sandbox, facts) && !IsTrue(sandbox.status.conditions, kFinished)) {
    // The last leader's status may have come ahead of its pod.
    const ObjectKey named{sandbox.meta.key.ns, sandbox.status.pod_name};
    const auto looked = Remember(context_.cluster.pods.store(), context_.client.Get(kube::kPods, named));
    if (!looked && !looked.error().not_found()) return tl::unexpected(looked.error());
    facts = Gather(sandbox);
  }
  SandboxPlan plan = PlanSandbox(sandbox, facts);
  provided = plan.needs_pod ? binder_.Bind(sandbox, *facts.blueprint) : binder_.Settle(sandbox.meta.key);
  std::optional<Cause> refusal = plan.needs_pod ? RefusalOf(provided) : std::nullopt;
  if (!provided && !refusal) return tl::unexpected(provided.error());
  if (plan.needs_pod) plan = PlanSandbox(sandbox, Gather(sandbox, refusal));
  if (!plan.pod) return plan;

  provided = EnsureClaims(context_, *plan.pod, facts.blueprint, &sandbox.meta);
  if (provided) return plan;
  // A running pod's claims are not named in the status until they are the Sandbox's own.
  refusal = plan.pod->released() ? std::nullopt : RefusalOf(provided, "volume claim");
  if (!refusal && !plan.stop) return tl::unexpected(provided.error());
  facts.pods = {plan.pod};
  facts.refusal = refusal;
  return PlanSandbox(sandbox, facts);
}

kube::ApiResult<> SandboxController::Publish(const Sandbox& sandbox, const SandboxPlan& plan) const {
  kube::ApiResult<> done;
  if (plan.status != sandbox.status) {
    done = context_.WriteStatus(kSandboxes, context_.cluster.sandboxes.store(), sandbox.meta, ToJson(plan.status),
                                sandbox.status.conditions, plan.status.conditions);
  }
  if (done && plan.new_restart)
    context_.events.Record({kSandboxes, sandbox.meta, true, reason::kRestarted, plan.new_restart->message});
  if (const PodPtr ending = plan.stop ? plan.stop : done ? plan.retire : nullptr) {
    if (auto deleted = context_.DeletePods({ending}); !deleted) return deleted;
  }
  const auto current = done && plan.remove ? context_.cluster.sandboxes.Find(sandbox.meta.key) : nullptr;
  return current && current->meta.uid == sandbox.meta.uid ? context_.Delete(kSandboxes, current->meta) : done;
}

kube::ApiResult<kube::Recheck> SandboxController::Reconcile(const ObjectKey& key) {
  const auto sandbox = context_.cluster.sandboxes.Find(key);
  if (!sandbox || sandbox->meta.deleting) {  // the garbage collector takes its pod
    binder_.Forget(key);
    assigner_.secrets().Forget(key);
    TakeArrival(key);
    return sandbox ? Linger(context_, *sandbox) : std::nullopt;
  }

  kube::ApiResult<> provided;
  auto plan = Provide(*sandbox, provided);
  if (!plan) return tl::unexpected(plan.error());
  // The answers take milliseconds, and a status that said so would cost a write and hold up the next.
  if (plan->applying_since && provided && plan->deletions.empty()) {
    const auto left = std::chrono::ceil<Duration>(*plan->applying_since + kQuietWhileApplying - context_.steady_now());
    if (left > 0ms) return left;
  }
  const auto served = EnsureService(context_, *sandbox, plan->status);
  const auto done = ConfirmBinding(context_, *sandbox, plan->deletions)
                        .and_then([&] { return context_.DeletePods(plan->deletions); })
                        .and_then([&] { return Publish(*sandbox, *plan); });
  if (!done) return tl::unexpected(done.error());

  if (IsTrue(plan->status.conditions, kReady)) {
    if (const auto arrived = TakeArrival(key)) {
      context_.metrics.ObserveClaim(plan->status.launch.value_or(Launch::kCold), SteadyTime() - *arrived);
    }
  }
  if (!provided || !served) return tl::unexpected((provided ? served : provided).error());
  return context_.RecheckAt(plan->look_again);
}

}  // namespace proofbox
