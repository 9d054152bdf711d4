#include "operator/plan/plan_sandbox.h"

#include <algorithm>

#include "lib/api/reasons.h"
#include "operator/model/pod_state.h"
#include "operator/plan/expiry.h"

namespace proofbox {
namespace {

struct Standing {
  Conclusion contained{Truth::kUnknown, {reason::kNoPod, "There is no pod to test."}};
  std::optional<Cause> unready;
};

// The pod's owner reference is the binding. The status only breaks a tie, which takes two leaders to make.
PodPtr BoundPod(const Sandbox& sandbox, const std::vector<PodPtr>& owned) {
  PodPtr oldest;
  for (const PodPtr& pod : owned) {
    if (pod->meta.key.name == sandbox.status.pod_name) return pod;
    if (!oldest || pod->meta.created < oldest->meta.created) oldest = pod;
  }
  return sandbox.status.released_at.empty() ? oldest : nullptr;
}

void Describe(const Pod& pod, TimePoint now, SandboxStatus& status) {
  status.pod_name = pod.meta.key.name;
  status.pod_ips = pod.ips;
  status.node_name = pod.node;
  status.launch = pod.launch;
  status.evidence = pod.verdict ? std::optional(pod.verdict->evidence) : std::nullopt;
  if (status.released_at.empty() && pod.released()) {
    status.released_at = pod.verdict && !pod.verdict->released_at.empty() ? pod.verdict->released_at : FormatTime(now);
  }
}

Standing WithPod(const Pod& pod, const PodFacts& facts) {
  Standing standing{ContainmentOf(pod)};
  if (IsUsable(pod)) return standing;
  standing.unready = TroubleOf(pod);
  if (standing.unready) return standing;
  if (pod.released()) {
    standing.unready = {reason::kStarting, "The pod's containers are not all ready."};
  } else {
    standing.unready =
        facts.blueprint ? facts.supervisor_trouble.value_or(standing.contained.cause) : facts.blueprint.error();
  }
  return standing;
}

// Once the pod is gone, the Sandbox's own conditions are the record.
std::optional<Standing> AfterBreach(const Sandbox& sandbox, const PodPtr& pod) {
  if (pod && pod->verdict && pod->verdict->breach == OnBreach::kStop) {
    const Conclusion& found = pod->verdict->conclusion;
    return Standing{found, Cause{reason::kBreached, Cat("Pod ", pod->meta.key.name,
                                                        " was stopped and is not replaced. ", found.cause.message)}};
  }
  const Condition* ready = FindCondition(sandbox.status.conditions, kReady);
  const Condition* contained = FindCondition(sandbox.status.conditions, kContained);
  if (ready == nullptr || contained == nullptr || ready->cause.reason != reason::kBreached) return std::nullopt;
  return Standing{{contained->status, contained->cause}, ready->cause};
}

// Once it has been said, a longer ttl does not undo it.
bool HasExpired(const Sandbox& sandbox, const PodFacts& facts, SandboxStatus& status) {
  const Condition* ready = FindCondition(sandbox.status.conditions, kReady);
  if (ready != nullptr && ready->cause.reason == reason::kExpired) return true;
  const policy::Boundary* limit = facts.bounds.OnTtl();
  status.expires_at = ExpiryOf(sandbox, status.ready_at, limit != nullptr ? limit->max_ttl : std::nullopt);
  return status.expires_at && *status.expires_at <= facts.now;
}

// Until its workload has started, a pod holds nothing of the user's, so it can give way to a better one.
void ConsiderReplacing(const Sandbox& sandbox, const PodPtr& pod, const PodFacts& facts, SandboxPlan& plan) {
  if (!plan.status.released_at.empty() || pod->meta.deleting || !facts.blueprint) return;
  const auto replace_at = ReplacementTime(*pod, FindCondition(sandbox.status.conditions, kReady));
  if (pod->revision != facts.blueprint->revision || (replace_at && *replace_at <= facts.now)) {
    plan.deletions.push_back(pod);
  } else {
    plan.look_again = replace_at;
  }
}

}  // namespace

SandboxPlan PlanSandbox(const Sandbox& sandbox, const PodFacts& facts) {
  SandboxPlan plan{.status = sandbox.status};
  const PodPtr pod = BoundPod(sandbox, facts.pods);
  for (const PodPtr& other : facts.pods) {
    if (other != pod && !other->meta.deleting) plan.deletions.push_back(other);
  }
  if (pod) Describe(*pod, facts.now, plan.status);

  if (pod && IsUsable(*pod) && !plan.status.ready_at)
    plan.status.ready_at = std::chrono::floor<std::chrono::seconds>(facts.now);
  const bool expired = HasExpired(sandbox, facts, plan.status);
  plan.remove = expired && sandbox.delete_on_expiry;

  Standing standing;
  if (const auto stopped = AfterBreach(sandbox, pod); stopped || expired) {
    standing =
        stopped.value_or(Standing{.unready = Cause{reason::kExpired, "Its time is up, and its pod was deleted."}});
    plan.status.pod_ips.clear();
    if (pod && !pod->meta.deleting) plan.stop = pod;
  } else if (!plan.status.released_at.empty() && (!pod || pod->meta.deleting)) {
    plan.status.pod_ips.clear();
    standing.unready = {reason::kPodLost, Cat("Pod ", plan.status.pod_name,
                                              " was deleted after its workload had started. Create a new Sandbox.")};
  } else if (pod) {
    standing = WithPod(*pod, facts);
    ConsiderReplacing(sandbox, pod, facts, plan);
  } else {
    plan.status = {.conditions = sandbox.status.conditions, .expires_at = plan.status.expires_at};
    plan.needs_pod = facts.blueprint.has_value();
    standing.unready = facts.blueprint ? facts.refusal.value_or(Cause{reason::kNoPod, "A pod is being asked for."})
                                       : facts.blueprint.error();
  }

  if (const auto& end = plan.status.expires_at; end && !expired)
    plan.look_again = std::min(plan.look_again.value_or(*end), *end);

  const auto set = [&](const char* type, Truth truth, const Cause& cause) {
    SetCondition(plan.status.conditions, {type, truth, cause, facts.now, sandbox.meta.generation});
  };
  set(kReady, standing.unready ? Truth::kFalse : Truth::kTrue,
      standing.unready.value_or(Cause{reason::kRunning, "The pod is verified, and its containers are ready."}));
  set(kContained, standing.contained.contained, standing.contained.cause);
  return plan;
}

}  // namespace proofbox
