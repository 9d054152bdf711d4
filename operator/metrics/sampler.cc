#include "operator/metrics/sampler.h"

#include "lib/api/reasons.h"
#include "operator/model/pod_state.h"

namespace proofbox {
namespace {

// Enough to get a node and pull an image.
constexpr Duration kLongestRoutineChange = 5min;
constexpr std::string_view kChanging = "changing";

// Its state, and the reason of the condition that shows it.
std::pair<std::string, std::string> StateOf(const Sandbox& sandbox) {
  const Conditions& conditions = sandbox.status.conditions;
  const bool is_frozen = sandbox.mode == OperatingMode::kFrozen, is_suspended = sandbox.suspended();
  if (!is_suspended && IsTrue(conditions, kFinished))
    return {"finished", FindCondition(conditions, kFinished)->cause->reason};
  const Condition* wanted = FindCondition(conditions, is_suspended ? kSuspended : is_frozen ? kFrozen : kReady);
  if (wanted != nullptr && wanted->status == Truth::kTrue)
    return {is_suspended ? "suspended" : is_frozen ? "frozen" : "running", wanted->cause->reason};
  const bool has_failed =
      HasReason(conditions, kSuspended, reason::kSaveFailed) || HasReason(conditions, kFrozen, reason::kFreezeFailed);
  if (IsTrue(conditions, kFinished) && !has_failed)
    return {"finished", FindCondition(conditions, kFinished)->cause->reason};
  const Condition* cause = has_failed && wanted != nullptr ? wanted : FindCondition(conditions, kReady);
  const std::string why = cause != nullptr ? cause->cause->reason : reason::kNoPod;
  return {reason::IsRoutine(why) || why == reason::kRunning ? std::string(kChanging) : "stuck", why};
}

void CountPods(const Cluster& cluster, const Sampler::AgeOfEvidence& age_of_evidence, Metrics::Sample& sample) {
  for (const PodPtr& pod : cluster.pods.All()) {
    if (pod->is_supervisor || pod->meta.deleting || pod->phase != Phase::kActive) continue;
    Metrics::PoolSample& pool = sample.pools[cluster.PoolOf(*pod)];
    const Conclusion containment = ContainmentOf(*pod);
    ++pool.pods[{std::string(NameOf(containment.contained)), containment.cause.reason}];
    pool.evidence_age = std::max(pool.evidence_age.value_or(0s), pod->released() ? age_of_evidence(*pod) : 0s);
    pool.policies.insert(*pod->policy_name);
  }
}

// A snapshot and the Sandboxes that start from it share one archive, which counts once.
void CountArchives(const Cluster& cluster, Metrics::Sample& sample) {
  std::set<std::string> counted;
  const auto count = [&](const std::optional<SavedWorkspace>& workspace, const ObjectKey& pool) {
    if (!workspace) return;
    for (const StoredArchive& each : {workspace->archive, workspace->delta}) {
      if (counted.insert(each.name).second) sample.pools[pool].saved_bytes += each.bytes;
    }
  };
  for (const auto& sandbox : cluster.sandboxes.All()) count(sandbox->status.workspace, PoolOf(*sandbox));
  for (const auto& snapshot : cluster.snapshots.All()) {
    const auto source = cluster.sandboxes.Find({snapshot->meta.key.ns, snapshot->sandbox_ref});
    count(snapshot->status.workspace, source ? PoolOf(*source) : ObjectKey{snapshot->meta.key.ns});
  }
}

}  // namespace

void Sampler::CountSandboxes(const Cluster& cluster, Instant now, Metrics::Sample& sample) {
  auto earlier = std::exchange(changing_since_, {});
  for (const auto& sandbox : cluster.sandboxes.All()) {
    if (sandbox->meta.deleting) continue;
    auto state = StateOf(*sandbox);
    if (state.first == kChanging) {
      const std::pair change(sandbox->meta.uid, sandbox->meta.generation);
      const Instant since = changing_since_[change] = earlier.try_emplace(change, now).first->second;
      if (now - since > kLongestRoutineChange) state.first = "stuck";
    }
    ++sample.pools[PoolOf(*sandbox)].sandboxes[state];
  }
}

Metrics::Sample Sampler::Take(const Cluster& cluster, const AgeOfEvidence& age_of_evidence, Instant now) {
  Metrics::Sample sample;
  for (const auto& pool : cluster.pools.All())
    sample.pools[pool->meta.key].policies.insert(pool->workload.PolicyName());
  // A dashboard finds policies through their pools, and must also find those that have none.
  for (const auto& service : cluster.services.All())
    sample.pools[{service->meta.key.ns}].policies.insert(service->policy_name);
  CountPods(cluster, age_of_evidence, sample);
  CountSandboxes(cluster, now, sample);
  CountArchives(cluster, sample);
  return sample;
}

}  // namespace proofbox
