#include "operator/verdict/verifier.h"

#include <nlohmann/json.hpp>

#include "lib/base/log.h"
#include "lib/kube/resources.h"
#include "operator/verdict/widening.h"

namespace proofbox {

kube::ApiResult<kube::Recheck> Verifier::Reconcile(const ObjectKey& key) {
  SupervisorRows& cache = context_.cluster.rows;
  const std::vector<SupervisorRow> rows = cache.Of(key);
  const auto found = FindPod(key, rows);
  if (!found) return tl::unexpected(found.error());
  if (!*found || (*found)->is_supervisor) {
    AnswerForMissingPod(key, rows);
    return std::nullopt;
  }
  const Pod& pod = **found;

  History history = HistoryOf(pod);
  if (const auto read = rows.empty() ? kube::ApiResult<>() : Audit(pod, history); !read)
    return tl::unexpected(read.error());
  const VerdictInputs inputs = Gather(pod, rows, history);
  const VerdictPlan plan = PlanVerdict(inputs);
  history.last_test = plan.last_test;
  history.last_leak = plan.last_leak;
  {
    const std::scoped_lock lock(mutex_);
    histories_[key] = std::move(history);
  }

  if (plan.verdict && plan.verdict != pod.verdict) {
    if (const auto stored = Store(pod, *plan.verdict, rows); !stored) return tl::unexpected(stored.error());
  } else if (pod.verdict && pod.verdict->breach == OnBreach::kStop && pod.meta.deleting &&
             pod.meta.gone_by > inputs.wall_time + kShortestGrace) {
    // Its owner has let go of it, and it would run for as long a grace period as its template asks.
    const auto deleted = context_.Delete(kube::kPods, pod.meta, kShortestGrace);
    if (!deleted) return tl::unexpected(deleted.error());
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!rows[i].open) {
      cache.Erase(key, rows[i]);
    } else if (plan.answers[i] != rows[i].answer || plan.answers[i].test_again) {
      context_.answer_row(rows[i].link, plan.answers[i]);
      cache.NoteAnswer(key, rows[i], plan.answers[i]);
    }
  }
  if (!plan.look_again) return std::nullopt;
  return std::chrono::ceil<Duration>(*plan.look_again - inputs.now);
}

// A leak may be forgotten if its pod has gone or never ran, which a cache that lags cannot show.
kube::ApiResult<PodPtr> Verifier::FindPod(const ObjectKey& key, const std::vector<SupervisorRow>& rows) const {
  kube::Cache<Pod>& pods = context_.cluster.pods;
  const PodPtr cached = pods.Find(key);
  const auto is_stray_leak = [&cached](const SupervisorRow& row) {
    return !row.state.leaks.empty() && !(cached && cached->released() && IsAbout(row, *cached));
  };
  if (std::ranges::none_of(rows, is_stray_leak)) return cached;
  const auto read = Remember(pods.store(), context_.client.Get(pods.resource(), key));
  if (!read && !read.error().not_found()) return tl::unexpected(read.error());
  return read ? pods.Find(key) : nullptr;
}

void Verifier::AnswerForMissingPod(const ObjectKey& key, const std::vector<SupervisorRow>& rows) {
  for (const SupervisorRow& row : rows) {
    if (!row.state.leaks.empty()) log::Warning("a leak was reported of a pod that has gone", {{"pod", key.ToString()}});
    context_.answer_row(row.link, Hold(row, "the operator knows no such sandbox pod"));
    context_.cluster.rows.Erase(key, row);
  }
  const std::scoped_lock lock(mutex_);
  histories_.erase(key);
}

Verifier::History Verifier::HistoryOf(const Pod& pod) {
  const std::scoped_lock lock(mutex_);
  const auto found = histories_.find(pod.meta.key);
  if (found != histories_.end() && found->second.pod_uid == pod.meta.uid) return found->second;
  return {pod.meta.uid, {context_.steady_now()}};
}

Duration Verifier::AgeOfEvidence(const Pod& pod) {
  const LastConclusiveTest last = LatestOf(HistoryOf(pod).last_test, pod, context_.cluster.rows.Of(pod.meta.key));
  return std::chrono::floor<Duration>(context_.steady_now() - last.time);
}

// The cache keeps only a pod's outline, and the rest cannot change, so it is read once.
kube::ApiResult<> Verifier::Audit(const Pod& pod, History& history) const {
  if (pod.has_passed()) history.audit = nullptr;
  if (pod.has_passed() || history.audit) return {};
  const auto stored = context_.client.Get(kube::kPods, pod.meta.key);
  if (!stored) return stored.error().not_found() ? kube::ApiResult<>() : tl::unexpected(stored.error());
  if (ReadMeta(*stored).uid == pod.meta.uid) history.audit = std::make_shared<const PodAudit>(AuditPod(*stored));
  return {};
}

VerdictInputs Verifier::Gather(const Pod& pod, const std::vector<SupervisorRow>& rows, History& history) const {
  const Cluster& cluster = context_.cluster;
  const auto policy = cluster.LivePolicy(pod.policy());
  const policy::Bounds bounds = cluster.BoundsOf(pod.meta.key.ns);
  const policy::Waivers waivers = bounds.AllWaivers();
  const auto network_policies = Selecting(cluster.network_policies.Tagged(tag::In(pod.meta.key.ns)), pod);
  VerdictInputs inputs{.pod = pod,
                       .rows = rows,
                       .last_test = history.last_test,
                       .requirements = cluster.RequirementsOf(policy.get()),
                       .node_access_waived = waivers.contains(check::kNodeAccess),
                       .why_no_release = WhyNoRelease(pod, policy.get()),
                       .audit = history.audit,
                       .widening = FindWidening(network_policies, pod),
                       .network_policy_digest = DigestOf(network_policies),
                       .last_leak = history.last_leak,
                       .now = context_.steady_now(),
                       .wall_time = context_.now()};
  if (policy && policy->refusal.empty()) inputs.on_breach = inputs.requirements.verification.on_breach;
  if (std::ranges::any_of(bounds.boundaries, &policy::Boundary::stop_on_breach)) inputs.on_breach = OnBreach::kStop;
  if (const auto node = cluster.nodes.Find({"", pod.node})) inputs.node = node->facts;
  if (!pod.ips.empty()) inputs.node_control = context_.node_control(pod);
  if (const auto runtime_class = cluster.runtime_classes.Find({"", pod.runtime_class}))
    inputs.runtime_handler = runtime_class->handler;
  if (!inputs.widening) inputs.widening = FindForeignWidening(pod, waivers);
  if (const ForeignKind* unread = cluster.UnreadForeignKind(); unread != nullptr && !inputs.widening)
    inputs.widening = DoubtAbout(*unread);
  if (std::exchange(history.network_policy_digest, inputs.network_policy_digest) != inputs.network_policy_digest)
    history.network_policies_since = inputs.now;
  inputs.network_policies_since = history.network_policies_since;
  if (std::exchange(history.guard_restarts, pod.guard_restarts) != pod.guard_restarts)
    history.guard_restarts_since = inputs.now;
  inputs.guard_restarts_since = history.guard_restarts_since;
  return inputs;
}

std::optional<EvaluatedCheck> Verifier::FindForeignWidening(const Pod& pod, const policy::Waivers& waivers) const {
  const std::string& ns = pod.meta.key.ns;
  const std::vector<ForeignPolicyPtr> policies = context_.cluster.ForeignPoliciesOver(ns);
  if (policies.empty()) return std::nullopt;
  PodIdentity identity{ns, pod.service_account, *pod.labels};
  if (const auto found = context_.cluster.namespaces.Find({"", ns})) identity.namespace_labels = found->labels;
  std::optional<EvaluatedCheck> widening;
  for (const StringMap& labels : LabelsNowAndOnceClaimed(pod)) {
    identity.labels = labels;
    if (!widening) widening = FindWidening(policies, identity, waivers);
  }
  return widening;
}

std::optional<std::string> Verifier::WhyNoRelease(const Pod& pod, const StoredPolicy* policy) const {
  // Without its policy there is no knowing which runtimes it may run under.
  const bool policy_stands = policy != nullptr ? policy->refusal.empty() : pod.policy_name == kDefaultPolicy;
  if (!policy_stands) return "its policy is missing or not accepted";
  // While a key rotates, the Service may still send the pod to a supervisor that does not know its key.
  const auto lacks_key = [&](const PodPtr& each) {
    return !each->meta.deleting && each->phase == Phase::kActive && each->key_id != context_.key.id;
  };
  if (pod.key_id == context_.key.id &&
      std::ranges::any_of(context_.cluster.pods.Tagged(tag::Supervises(pod.policy())), lacks_key)) {
    return "its supervisors are being replaced";
  }
  return std::nullopt;
}

// Only over the pod that was judged, so that a former leader's late write cannot undo a later verdict.
kube::ApiResult<> Verifier::Store(const Pod& pod, const PodVerdict& verdict,
                                  const std::vector<SupervisorRow>& rows) const {
  Json metadata = {{"uid", pod.meta.uid},
                   {"resourceVersion", Cat(pod.meta.version)},
                   {"annotations", SealVerdict(verdict, pod.meta.uid, context_.key)}};
  // This ends the API server's tracking of who set which field, which is much of what the claim's patch would cost.
  metadata["managedFields"].push_back(Json::object());
  kube::Cache<Pod>& pods = context_.cluster.pods;
  auto stored = Remember(pods.store(), context_.client.Patch(pods.resource(), pod.meta.key, {{"metadata", metadata}}));
  if (!stored) return stored;
  log::Info("judged a pod", {{"pod", pod.meta.key.ToString()},
                             {"contained", NameOf(verdict.conclusion.contained)},
                             {"reason", verdict.conclusion.cause.reason}});
  const ObjectKey pool = context_.cluster.PoolOf(pod);
  const Evidence evidence = verdict.evidence.Open();
  for (const CheckResult& result : evidence.checks)
    context_.metrics.CountVerdict(pool, result, ValueOf(evidence.valid_for, "runtimeHandler"));
  for (const SupervisorRow& row : rows) {
    if (!pod.released() && !verdict.released_at.empty() && row.state.result && IsAbout(row, pod))
      context_.metrics.ObserveVerification(pool, Duration(row.state.result->report.held_ms));
  }
  if (verdict.breach && !(pod.verdict && pod.verdict->breach))
    context_.metrics.CountBreach(pool, verdict.conclusion.cause.reason, *verdict.breach);
  return {};
}

}  // namespace proofbox
