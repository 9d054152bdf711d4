#include "operator/control/controllers.h"

#include "lib/kube/resources.h"
#include "operator/control/policy_controller.h"
#include "operator/control/pool_controller.h"
#include "operator/model/names.h"
#include "operator/model/pod_state.h"

namespace proofbox {
namespace {

// A pool's refill and status wait this long after a pod changes, which merges a burst and lets claims go first.
constexpr Duration kPoolDelay = 100ms;

// Calls back with the newer side of a change, unless only the status changed, which the operator itself writes.
template <class T>
void OnSpecChange(kube::Cache<T>& cache, std::function<void(const T&)> callback) {
  cache.Subscribe([callback = std::move(callback)](const T* before, const T* after) {
    if (before && !after) callback(*before);
    if (after &&
        (!before || before->meta.uid != after->meta.uid || before->meta.generation != after->meta.generation)) {
      callback(*after);
    }
  });
}

// Calls back with both sides of any change.
template <class T>
void OnAnyChange(kube::Cache<T>& cache, std::function<void(const T&)> callback) {
  cache.Subscribe([callback = std::move(callback)](const T* before, const T* after) {
    for (const T* side : {after, before}) {
      if (side) callback(*side);
    }
  });
}

}  // namespace

Controllers::Controllers(const kube::Client& client, const Settings& settings, const RootKey& key, Metrics& metrics)
    : key_(key),
      cluster_(key, settings.bounds),
      events_(client, "proofbox-operator"),
      context_{client,
               cluster_,
               settings,
               key_,
               events_,
               metrics,
               [this](const ObjectKey& policy) { return links_.Trouble(policy); }},
      sandboxes_(context_),
      verifier_(context_,
                [this](const ObjectKey& policy, const wire::Retest& retest) { links_.AskForRetest(policy, retest); }),
      links_(
          key,
          {[this](const ObjectKey& policy) {
             policy_queue_.Add(policy);
             WakeWaiting(tag::In(policy.ns));
           },
           [this](const ObjectKey& policy, const wire::Observed& observed, SupervisorLinks::Reply reply) {
             Observe(policy, observed, std::move(reply));
           },
           [&metrics](const ObjectKey& policy, const wire::Traffic& traffic) { metrics.CountTraffic(policy, traffic); },
           [this](const ObjectKey& policy, const wire::Repeated& repeated, const SupervisorLinks::Reply& reply) {
             if (verifier_.StillPasses(policy, repeated) || verifier_.StillWaits(policy, repeated, reply)) return;
             reply({.test_id = repeated.test_id, .send_whole = true});
           }}) {
  Subscribe();
}

void Controllers::Observe(const ObjectKey& policy, const wire::Observed& observed, SupervisorLinks::Reply reply) {
  const auto pod = verifier_.Submit(policy, observed, std::move(reply));
  if (!pod) return;
  // After a change of leader or policy every pod is judged again, which must hold up neither a breach nor a start.
  const Observation& seen = observed.observation;
  const bool urgent = !seen.report.released || JudgeNetworkEgress(seen, "").result.verdict == Verdict::kNoEffect;
  urgent ? verdict_queue_.AddUrgently(*pod) : verdict_queue_.Add(*pod);
}

void Controllers::Subscribe() {
  cluster_.sandboxes.Subscribe([this](const Sandbox* before, const Sandbox* after) { OnSandbox(before, after); });
  for (kube::Cache<Part>* parts : {&cluster_.claims, &cluster_.sandbox_services, &cluster_.endpoint_slices}) {
    OnAnyChange<Part>(*parts, [this](const Part& part) { OnPart(part); });
  }
  OnSpecChange<SandboxPool>(cluster_.pools, [this](const SandboxPool& pool) {
    pool_queue_.Add(pool.meta.key);
    WakeWaiting(tag::In(pool.meta.key.ns));
    OnDemand({pool.meta.key.ns, kDefaultPolicy});
  });
  // A status write of the last leader's can land late.
  OnAnyChange<SandboxPool>(
      cluster_.pools, [this](const SandboxPool& pool) { pool_queue_.AddAt(pool.meta.key, SteadyTime() + kPoolDelay); });
  OnAnyChange<SandboxPolicy>(cluster_.policies,
                             [this](const SandboxPolicy& policy) { policy_queue_.Add(policy.meta.key); });
  OnAnyChange<StoredBoundary>(cluster_.boundaries, [this](const StoredBoundary&) { JudgeAgain(tag::kAnywhere); });
  OnAnyChange<Namespace>(cluster_.namespaces,
                         [this](const Namespace& changed) { JudgeAgain(tag::In(changed.meta.key.name)); });
  OnSpecChange<SandboxPolicy>(cluster_.policies,
                              [this](const SandboxPolicy& policy) { WakeWaiting(tag::In(policy.meta.key.ns)); });
  OnAnyChange<Pod>(cluster_.pods, [this](const Pod& pod) { OnPod(pod); });
  OnAnyChange<RuntimeClass>(cluster_.runtime_classes, [this](const RuntimeClass&) { WakeWaiting(tag::kAnywhere); });

  const auto mend = [this](const Rendered& object) {
    if (!object.policy_name.empty()) policy_queue_.Add({object.meta.key.ns, object.policy_name});
  };
  OnAnyChange<Rendered>(cluster_.deployments, mend);
  OnAnyChange<Rendered>(cluster_.config_maps, mend);
  OnAnyChange<Rendered>(cluster_.disruption_budgets, mend);
  OnAnyChange<Service>(cluster_.services, [this, mend](const Service& service) {
    mend(service);
    WakeWaiting(tag::In(service.meta.key.ns));
  });
  OnAnyChange<NetworkPolicy>(cluster_.network_policies, [this, mend](const NetworkPolicy& changed) {
    const std::string in_namespace = tag::In(changed.meta.key.ns);
    mend(changed);
    if (changed.meta.key.name == kDenyAllName) {  // any of the namespace's policies mends it
      for (const NetworkPolicyPtr& other : cluster_.network_policies.Tagged(in_namespace)) mend(*other);
    }
    WakeWaiting(in_namespace);
    for (const PodPtr& pod : cluster_.pods.Tagged(in_namespace)) {
      if (changed.pods.Matches(*pod->labels)) verdict_queue_.Add(pod->meta.key);
    }
  });
}

void Controllers::OnSandbox(const Sandbox* before, const Sandbox* after) {
  if (before == nullptr && after == nullptr) return;
  const ObjectKey& key = (after != nullptr ? after : before)->meta.key;
  const bool edited = before == nullptr || after == nullptr || before->meta.uid != after->meta.uid ||
                      before->meta.generation != after->meta.generation;
  if (edited && after != nullptr) sandboxes_.NoteArrival(*after);
  // A status is the operator's own word, but a write of the last leader's can land late.
  sandbox_queue_.Add(key);
  if (edited || IsWaitingForPod(*before) != IsWaitingForPod(*after)) OnDemand({key.ns, kDefaultPolicy});
}

void Controllers::OnPart(const Part& part) {
  const ObjectKey owner{part.meta.key.ns, part.owner_name};
  if (part.owner_kind == kSandboxes.kind) return sandbox_queue_.Add(owner);
  if (const PodPtr pod = cluster_.pods.Find(owner)) OnPod(*pod);
}

void Controllers::OnPod(const Pod& pod) {
  const ObjectKey owner{pod.meta.key.ns, pod.owner.name};
  if (pod.owner.kind == kSandboxes.kind) sandbox_queue_.Add(owner);
  if (pod.owner.kind == kSandboxPools.kind) pool_queue_.AddAt(owner, SteadyTime() + kPoolDelay);
  if (pod.policy_name.empty()) return;
  if (!pod.is_supervisor && !pod.node.empty()) verdict_queue_.Add(pod.meta.key);
  pod.is_supervisor ? policy_queue_.Add(pod.policy()) : OnDemand(pod.policy());
}

void Controllers::OnDemand(const ObjectKey& policy) {
  const bool has_supervisor = cluster_.services.Find(SupervisorKey(policy)) != nullptr;
  if (cluster_.NeedsSupervisor(policy) != has_supervisor) policy_queue_.Add(policy);
}

void Controllers::JudgeAgain(const std::string& tag) {
  for (const auto& policy : cluster_.policies.Tagged(tag)) policy_queue_.Add(policy->meta.key);
  WakeWaiting(tag);
}

void Controllers::WakeWaiting(const std::string& tag) {
  for (const auto& pool : cluster_.pools.Tagged(tag)) pool_queue_.Add(pool->meta.key);
  for (const auto& sandbox : cluster_.sandboxes.Tagged(tag)) sandbox_queue_.Add(sandbox->meta.key);
}

std::array<Controllers::Job, 4> Controllers::Jobs() {
  const auto reconcile_policy = [this](const ObjectKey& key) {
    const auto trouble = links_.Trouble(key);
    auto outcome = ReconcilePolicy(context_, links_, key);
    if (links_.Trouble(key) != trouble) WakeWaiting(tag::In(key.ns));
    return outcome;
  };
  return {{{"sandbox", sandbox_queue_, 8, [this](const ObjectKey& key) { return sandboxes_.Reconcile(key); },
            Urgency::kServesClaims},
           {"pool", pool_queue_, 2, [this](const ObjectKey& key) { return ReconcilePool(context_, key); },
            Urgency::kGivesWayToClaims},
           {"verdict", verdict_queue_, 4, [this](const ObjectKey& key) { return verifier_.Reconcile(key); }},
           {"policy", policy_queue_, 2, reconcile_policy}}};
}

void Controllers::Sample() {
  Metrics::Sample sample;
  for (const Job& job : Jobs()) sample.queue_depths[job.name] = job.queue.depth();
  for (const PodPtr& pod : cluster_.pods.All()) {
    if (pod->is_supervisor || pod->meta.deleting || pod->phase != Phase::kActive) continue;
    const Conclusion containment = ContainmentOf(*pod);
    ++sample.pods[{pod->meta.key.ns, std::string(NameOf(containment.contained)), containment.cause.reason}];
    Duration& oldest = sample.evidence_ages[pod->meta.key.ns];
    if (pod->released()) oldest = std::max(oldest, verifier_.AgeOfEvidence(pod->meta.key));
  }
  context_.metrics.SetSample(sample);
}

}  // namespace proofbox
