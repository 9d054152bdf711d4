#include "operator/plan/plan_sandbox.h"

#include <algorithm>

#include "lib/api/reasons.h"
#include "operator/model/pod_state.h"
#include "operator/plan/expiry.h"
#include "operator/plan/plan_assignment.h"

namespace proofbox {
namespace {

// Each of its steps settles `unready_`, `contained_` and the like for one stage of a Sandbox's life.
class Planner {
 public:
  Planner(const Sandbox& sandbox, const PodFacts& facts)
      : sandbox_(sandbox),
        facts_(facts),
        was_(sandbox.status.conditions),
        pod_(BoundPod(sandbox, facts.pods)),
        not_in_force_(pod_ ? WhyNotInForce(sandbox, *pod_, facts.assignment) : std::nullopt),
        plan_{.status = sandbox.status} {
    if (IsTrue(was_, kFinished)) finished_ = *FindCondition(was_, kFinished)->cause;
  }

  SandboxPlan Plan() && {
    // Until the stored status has settled on one, another leader may have announced any pod that runs.
    const bool settled = !sandbox_.status.released_at.empty();
    for (const PodPtr& other : facts_.pods) {
      if (other != pod_ && !other->meta.deleting && (settled || !other->released())) plan_.deletions.push_back(other);
    }
    if (pod_) Describe(*pod_);
    if (pod_ && !pod_->meta.deleting) plan_.pod = pod_;

    const bool expired = HasExpired();
    if (HasBreach() || expired) {
      End();
    } else if (sandbox_.suspended || HasReason(was_, kSuspended, reason::kSuspending)) {
      Suspend();
    } else if (!status().released_at.empty() && (!plan_.pod || pod_->eviction || IsBeingReplaced())) {
      Lose();
    } else {
      pod_ ? Run() : Wait();
    }
    plan_.remove = expired && sandbox_.delete_on_expiry;
    Conclude();
    if (!expired) ScheduleExpiry();
    return std::move(plan_);
  }

 private:
  SandboxStatus& status() { return plan_.status; }

  bool IsBeingReplaced() const {
    return HasReason(was_, kReady, reason::kReplacing) && !sandbox_.status.released_at.empty();
  }

  void Describe(const Pod& pod) {
    SandboxStatus& now = status();
    now.pod_name = pod.meta.key.name;
    now.pod_uid = pod.meta.uid;
    now.pod_ips = pod.ips;
    now.node_name = pod.node;
    // One from before the pod was this Sandbox's cost its user nothing.
    if (sandbox_.status.pod_uid == pod.meta.uid && pod.restarts.count > now.restarts.count)
      plan_.new_restart = *pod.restarts.last;
    if (sandbox_.status.pod_uid != pod.meta.uid || plan_.new_restart) now.restarts = pod.restarts;
    now.policy_name = pod.policy_name;
    now.launch = pod.launch;
    now.evidence = pod.verdict ? std::optional(pod.verdict->evidence) : std::nullopt;
    // A pod that is on its way out may take its claims with it.
    if (!pod.meta.deleting) now.volume_claims.insert(pod.claims->begin(), pod.claims->end());
    if (now.released_at.empty() && pod.released()) {
      now.released_at =
          pod.verdict && !pod.verdict->released_at.empty() ? pod.verdict->released_at : FormatTime(facts_.now);
    }
    if (IsUsable(pod) && !not_in_force_ && !now.ready_at)
      now.ready_at = std::chrono::floor<std::chrono::seconds>(facts_.now);
  }

  void ForgetPod() {
    const SandboxStatus before = status();
    status() = {.conditions = before.conditions,
                .ready_at = before.ready_at,
                .expires_at = before.expires_at,
                .command_pod_uid = before.command_pod_uid,
                .volume_claims = before.volume_claims,
                .service_fqdn = before.service_fqdn,
                .pod_replacements = before.pod_replacements};
    if (before.command_pod_uid.empty()) return finished_.reset();
    // No other pod may run the command.
    status().exit_code = before.exit_code;
    if (!finished_) finished_ = CommandInterrupted("its pod was deleted");
  }

  // Once it has been said, a longer ttl does not undo it.
  bool HasExpired() {
    if (HasReason(was_, kReady, reason::kExpired)) return true;
    const policy::Boundary* limit = facts_.bounds.OnTtl();
    status().expires_at = ExpiryOf(sandbox_, status(), limit != nullptr ? limit->max_ttl : std::nullopt);
    LimitByFinish(sandbox_, was_, status().expires_at);
    if (!status().expires_at || status().expires_at > facts_.now) return false;
    unready_ = {reason::kExpired, "Its time is up, and its pod was deleted."};
    return true;
  }

  void ScheduleExpiry() {
    LimitByFinish(sandbox_, status().conditions, status().expires_at);
    if (const auto& end = status().expires_at) plan_.look_again = std::min(plan_.look_again.value_or(*end), *end);
  }

  // Once the pod is gone, the Sandbox's own conditions are the record.
  bool HasBreach() {
    const Condition* contained = FindCondition(was_, kContained);
    if (pod_ && pod_->verdict && pod_->verdict->breach == OnBreach::kStop) {
      contained_ = pod_->verdict->conclusion;
      unready_ = {reason::kBreached,
                  Cat("Pod ", pod_->meta.key.name, " was stopped and is not replaced. ", contained_.cause.message)};
    } else if (contained != nullptr && HasReason(was_, kReady, reason::kBreached)) {
      contained_ = {contained->status, *contained->cause};
      unready_ = *FindCondition(was_, kReady)->cause;
    } else {
      return false;
    }
    return true;
  }

  void End() {
    if (!unready_) unready_ = *FindCondition(was_, kReady)->cause;
    if (!finished_) finished_ = unready_;
    status().pod_ips.clear();
    plan_.stop = plan_.pod;
  }

  // It is carried through even if the user takes it back, since the delete may be on its way.
  void Suspend() {
    status().pod_ips.clear();
    plan_.retire = plan_.pod;
    if (!facts_.pods.empty()) {
      unready_ = suspension_ = {reason::kSuspending, "Its pod is being deleted."};
      return;
    }
    ForgetPod();
    if (!sandbox_.suspended) return Wait();
    unready_ = suspension_ = {reason::kSuspended, "It has no pod until its operatingMode is Running."};
  }

  void Lose() {
    status().pod_ips.clear();
    const std::string& name = status().pod_name;
    const Cause loss = pod_ && pod_->eviction
                           ? Cause{reason::kEvicted, Cat("Pod ", name, " was evicted: ", *pod_->eviction)}
                           : Cause{reason::kPodLost, Cat("Pod ", name, " was deleted after its workload had started.")};
    const bool begun = IsBeingReplaced();
    const bool recreate = !sandbox_.has_command() && sandbox_.recreate.value_or(!status().volume_claims.empty());
    if (!begun && (finished_ || !recreate)) {
      unready_ = finished_ =
          finished_.value_or(Cause{loss.reason, loss.message + " Files outside volume claims are lost."});
      return;
    }
    unready_ =
        begun ? *FindCondition(was_, kReady)->cause
              : Cause{reason::kReplacing, loss.message + " A new pod gets its volumes, and none of its other files."};
    plan_.retire = plan_.pod;
    if (!facts_.pods.empty()) return;
    ++status().pod_replacements;
    ForgetPod();
  }

  void Run() {
    contained_ = ContainmentOf(*pod_);
    const bool released = !status().released_at.empty();
    if (released && sandbox_.has_command() && HasCommandEnded()) return;
    if (released && pod_->phase != Phase::kActive) {
      unready_ = finished_ = *pod_->problem;
      status().exit_code = pod_->exit_code;
      return;
    }
    has_running_pod_ = true;
    if (IsUsable(*pod_)) return ServeIfInForce();
    unready_ = facts_.refusal ? facts_.refusal : TroubleOf(*pod_);
    if (released) {
      if (!unready_) unready_ = {reason::kStarting, "The pod's containers are not all ready."};
      return;
    }
    if (!unready_)
      unready_ = facts_.blueprint ? facts_.supervisor_trouble.value_or(contained_.cause) : facts_.blueprint.error();
    ConsiderReplacing();
  }

  bool HasCommandEnded() {
    if (const auto& result = facts_.assignment.command_result; result && !finished_) {
      finished_ = EndOfCommand(*result);
      status().exit_code = result->exit_code;
    }
    if (!finished_ && pod_->phase != Phase::kActive) finished_ = CommandInterrupted("its pod has ended");
    unready_ = finished_;
    return finished_.has_value();
  }

  void ServeIfInForce() {
    if (!not_in_force_) {
      if (sandbox_.has_command() && status().command_pod_uid.empty()) status().command_pod_uid = pod_->meta.uid;
      return;
    }
    if (not_in_force_->reason == reason::kApplying) plan_.applying_since = facts_.assignment.sent_at;
    // While an edit is on its way the Sandbox still serves, and Ready says which generation that is about.
    if (plan_.applying_since && IsTrue(was_, kReady)) {
      ready_generation_ = FindCondition(was_, kReady)->observed_generation;
    } else {
      unready_ = not_in_force_;
    }
  }

  // Until its workload has started, a pod holds nothing of the user's, so it can give way to a better one.
  void ConsiderReplacing() {
    if (pod_->meta.deleting || !facts_.blueprint) return;
    const auto replace_at = ReplacementTime(*pod_, FindCondition(was_, kReady));
    // A leader whose cache had yet to learn of the Sandbox's volumes gives its pod others.
    const bool has_kept_claims = std::ranges::includes(status().volume_claims, *pod_->claims);
    if (pod_->revision != facts_.blueprint->revision || pod_->edition != facts_.blueprint->edition ||
        !has_kept_claims || (replace_at && *replace_at <= facts_.now)) {
      plan_.deletions.push_back(pod_);
    } else {
      plan_.look_again = replace_at;
    }
  }

  // A new pod comes only after the stored status has let go of the last.
  void Wait() {
    ForgetPod();
    unready_ = finished_;
    if (finished_) return;
    plan_.needs_pod =
        facts_.blueprint && sandbox_.status.released_at.empty() && !HasReason(was_, kSuspended, reason::kSuspending);
    if (facts_.blueprint && !plan_.needs_pod) plan_.look_again = facts_.now;
    unready_ = facts_.blueprint ? facts_.refusal.value_or(Cause{reason::kNoPod, "A pod is being asked for."})
                                : facts_.blueprint.error();
  }

  void Conclude() {
    const auto set = [this](const char* type, Truth truth, const Cause& cause) {
      SetCondition(status().conditions,
                   {type, truth, cause, std::chrono::floor<std::chrono::seconds>(facts_.now),
                    std::string_view(type) == kReady ? ready_generation_ : sandbox_.meta.generation});
    };
    const auto truth = [](bool holds) { return holds ? Truth::kTrue : Truth::kFalse; };
    set(kReady, truth(!unready_),
        unready_.value_or(Cause{reason::kRunning, "The pod is verified, and its containers are ready."}));
    set(kContained, contained_.contained, contained_.cause);
    set(kSuspended, truth(suspension_.reason == reason::kSuspended), suspension_);
    set(kFinished, truth(finished_.has_value()), finished_.value_or(Cause{reason::kNotFinished}));
    if (!ReportsInForce(sandbox_)) return;
    const std::optional<Cause>& why_not = has_running_pod_ ? not_in_force_ : unready_;
    set(kInForce, truth(!why_not),
        why_not.value_or(Cause{reason::kApplied, "Its guard and its supervisors have its own settings."}));
  }

  const Sandbox& sandbox_;
  const PodFacts& facts_;
  const Conditions& was_;
  const PodPtr pod_;
  const std::optional<Cause> not_in_force_;
  SandboxPlan plan_;
  Conclusion contained_{Truth::kUnknown, {reason::kNoPod, "There is no pod to test."}};
  Cause suspension_{reason::kNotSuspended};
  std::optional<Cause> unready_, finished_;
  bool has_running_pod_ = false;
  std::int64_t ready_generation_ = sandbox_.meta.generation;
};

}  // namespace

// The pod's owner reference is the binding. The status only breaks a tie, which takes two leaders to make.
PodPtr BoundPod(const Sandbox& sandbox, const std::vector<PodPtr>& owned) {
  PodPtr oldest;
  for (const PodPtr& pod : owned) {
    if (pod->meta.uid == sandbox.status.pod_uid) return pod;
    if (!oldest || pod->meta.created < oldest->meta.created) oldest = pod;
  }
  return sandbox.status.released_at.empty() ? oldest : nullptr;
}

SandboxPlan PlanSandbox(const Sandbox& sandbox, const PodFacts& facts) { return Planner(sandbox, facts).Plan(); }

bool MissesItsPod(const Sandbox& sandbox, const PodFacts& facts) {
  const auto is_named = [&sandbox](const PodPtr& pod) { return pod->meta.uid == sandbox.status.pod_uid; };
  return !sandbox.status.pod_uid.empty() && std::ranges::none_of(facts.pods, is_named);
}

}  // namespace proofbox
