#include "operator/policy/policy_controller.h"

#include <nlohmann/json.hpp>

#include "lib/api/reasons.h"
#include "lib/base/crypto.h"
#include "lib/kube/resources.h"
#include "operator/model/names.h"
#include "operator/policy/plan_policy.h"
#include "operator/policy/render_network_policies.h"
#include "operator/policy/render_supervisor.h"

namespace proofbox {
namespace {

constexpr Duration kRecheckWhileUnready = 15s;
constexpr Duration kRetryRefusedPodsAfter = 5s;

Json OwnedBy(Json object, const Json& owner) {
  object["metadata"]["ownerReferences"].push_back(owner);
  return object;
}

// The digest shows a field that is no longer wanted, which comparing the wanted ones would miss.
Json WithRevision(Json desired) {
  desired["metadata"]["annotations"][annotation::kRevision] = Digest({Dump(desired)}).substr(0, 16);
  return desired;
}

template <class T>
bool IsInPlace(const kube::Cache<T>& cache, const Json& desired) {
  const auto stored = cache.Find(ReadMeta(desired).key);
  return stored && IsUpToDate(*stored, WithRevision(desired));
}

template <class T>
kube::ApiResult<> Ensure(const Context& context, kube::Cache<T>& cache, const Json& desired) {
  if (IsInPlace(cache, desired)) return {};
  return Remember(cache.store(), context.client.Apply(cache.resource(), WithRevision(desired)));
}

kube::ApiResult<> EnsureKeys(const Context& context, const ObjectKey& key, const Json& deployment, const Json& owner) {
  // The operator cannot read Secrets here, so a supervisor that answers is the only sign that these exist.
  if (!context.supervisor_problem(key) && IsInPlace(context.cluster.deployments, deployment)) return {};
  for (const RootKey& each : context.key.All()) {
    for (const Json& secret :
         {RenderGuardSecret(key, each), RenderInboundSecret(key, each), RenderSupervisorSecret(key, each)}) {
      const auto created = context.client.Create(kube::kSecrets, OwnedBy(secret, owner));
      if (!created && !created.error().conflict()) return tl::unexpected(created.error());
    }
  }
  return {};
}

// It exists only while it has rules. Rules that cannot be stored must not leave the earlier ones in force.
kube::ApiResult<> EnsureIngress(const Context& context, const Json& desired) {
  kube::Cache<NetworkPolicy>& cache = context.cluster.network_policies;
  const bool wanted = !ListAt(desired, "spec.ingress").empty();
  auto ensured = wanted ? Ensure(context, cache, desired) : kube::ApiResult<>();
  const auto stored = cache.Find(ReadMeta(desired).key);
  if (!stored || (wanted && (ensured || ensured.error().status != 422))) return ensured;
  return context.Delete(kube::kNetworkPolicies, stored->meta).and_then([&ensured] { return ensured; });
}

// The Service has no owner, because running guards know its address. What opens a path belongs to the policy,
// so that deleting the policy closes it even with the operator down; without a policy it belongs to the Service.
kube::ApiResult<> EnsureArrangement(const Context& context, const ObjectKey& key, const StoredPolicy* policy,
                                    const std::string& configuration) {
  Cluster& cluster = context.cluster;
  if (auto done = Ensure(context, cluster.network_policies, RenderDenyAll(key.ns)); !done) return done;
  if (auto done = Ensure(context, cluster.services, RenderSupervisorService(key)); !done) return done;
  const auto service = cluster.services.Find(SupervisorKey(key));
  if (!service) return {};  // deleted just now, which brings this round again
  const Json by_service = kube::OwnerReference(kube::kServices, service->meta);
  const Json owner = policy != nullptr ? kube::OwnerReference(kSandboxPolicies, policy->meta) : by_service;

  const Json parts = Json::parse(SpecInForce(policy));
  const Json deployment = RenderSupervisorDeployment(key, cluster.RequirementsOf(policy), context.settings, context.key,
                                                     cluster.IdsOf(key.ns));
  const bool has_egress =
      !ListAt(parts, "egress").empty() || !ListAt(context.settings.Values(), "directEgressTargets").empty();
  const Json& ingress = ListAt(parts, "ingress");
  const auto ensure = [&](auto& cache, const Json& desired) { return Ensure(context, cache, OwnedBy(desired, owner)); };
  return ensure(cluster.network_policies, RenderSandboxNetworkPolicy(key))
      .and_then([&] { return EnsureIngress(context, OwnedBy(RenderIngressNetworkPolicy(key, ingress), owner)); })
      .and_then(
          [&] { return EnsureIngress(context, OwnedBy(RenderGatewayNetworkPolicy(key, context.settings), owner)); })
      .and_then([&] {
        return ensure(cluster.network_policies, RenderSupervisorNetworkPolicy(key, context.settings.ns, has_egress));
      })
      .and_then([&] { return ensure(cluster.config_maps, RenderSupervisorConfig(key, configuration)); })
      .and_then([&] { return EnsureKeys(context, key, OwnedBy(deployment, owner), by_service); })
      .and_then([&] { return ensure(cluster.deployments, deployment); })
      .and_then([&] { return ensure(cluster.disruption_budgets, RenderSupervisorBudget(key)); });
}

// A ReplicaSet whose pod is refused doubles its wait each time, up to 17 minutes, and lifting a quota does not wake it.
// A change of its Deployment's annotations does, and restarts no pod.
kube::ApiResult<> RetryRefusedPods(const Context& context, const Deployment& deployment) {
  if (deployment.retried_at > context.now() - kRetryRefusedPodsAfter) return {};
  const Json patch = {{"metadata", {{"annotations", {{annotation::kRetriedAt, FormatTime(context.now())}}}}}};
  return Remember(context.cluster.deployments.store(),
                  context.client.Patch(kube::kDeployments, deployment.meta.key, patch));
}

wire::BreachedPods BreachedPodsOf(const Cluster& cluster, const ObjectKey& policy) {
  wire::BreachedPods breached;
  for (const PodPtr& pod : cluster.pods.Tagged(tag::BreachedUnder(policy))) breached.pods.insert(pod->meta.key.name);
  return breached;
}

kube::ApiResult<kube::Recheck> Dismantle(const Context& context, const ObjectKey& key) {
  const auto service = context.cluster.services.Find(SupervisorKey(key));
  if (!service) return std::nullopt;
  return context.Delete(kube::kServices, service->meta).map([] { return kube::Recheck(); });
}

}  // namespace

kube::ApiResult<kube::Recheck> ReconcilePolicy(const Context& context, SupervisorLinks& links, const ObjectKey& key) {
  const auto policy = context.cluster.LivePolicy(key);
  const std::string configuration = ConfigurationOf(policy.get(), context.cluster.BoundsOf(key.ns), context.settings);
  // First, so that a narrower policy takes effect even if a write below fails.
  links.Sync(key, {{configuration, context.settings.proxy_login}, BreachedPodsOf(context.cluster, key)},
             context.cluster.pods.Tagged(tag::Supervises(key)));
  if (!context.cluster.NeedsSupervisor(key)) {
    context.metrics.ForgetPolicy(key);
    return Dismantle(context, key);
  }
  context.metrics.SetSupervisors(key, links.CountInForce(key));

  auto arranged = EnsureArrangement(context, key, policy.get(), configuration);
  std::optional<Cause> problem = links.ProblemWith(key);
  const auto deployment = context.cluster.deployments.Find(SupervisorKey(key));
  const bool pods_refused = deployment && !deployment->pod_refusal.empty();
  if (pods_refused && arranged) arranged = RetryRefusedPods(context, *deployment);
  if (pods_refused && problem)
    problem->message = "The API server refused the supervisor's pod: " + deployment->pod_refusal;
  if (!arranged) {
    problem = {reason::kSupervisorNotReady, "Cannot set up the supervisor: " + arranged.error().ToString()};
  }
  if (policy) {
    const Conditions conditions =
        PlanPolicyStatus(*policy, problem ? problem : links.CredentialProblem(key), context.now());
    if (conditions != policy->conditions) {
      const auto written = context.WriteStatus(kSandboxPolicies, context.cluster.policies.store(), policy->meta,
                                               {{"conditions", ToJson(conditions)}}, policy->conditions, conditions);
      if (!written) return tl::unexpected(written.error());
    }
  }
  if (!arranged) return tl::unexpected(arranged.error());
  if (pods_refused) return kRetryRefusedPodsAfter;
  return problem ? kube::Recheck(kRecheckWhileUnready) : std::nullopt;
}

}  // namespace proofbox
