#include "operator/sandbox/assigner.h"

#include <algorithm>

#include "lib/api/reasons.h"
#include "operator/model/names.h"
#include "operator/sandbox/plan_assignment.h"

namespace proofbox {

Assigner::Assigner(const Context& context, kube::WorkQueue& sandboxes, kube::WorkQueue& namespaces_with_secrets)
    : context_(context),
      sandboxes_(sandboxes),
      secrets_(context, namespaces_with_secrets, sandboxes),
      assignments_([&context](LinkId link, const wire::Assignment& assignment) { context.assign(link, assignment); }) {}

SecretReader::SecretsPtr Assigner::SecretsOf(const Sandbox& sandbox) {
  static const auto kNone = std::make_shared<const SandboxSecrets>();
  // So a Sandbox can be made suspended, and then be given Secrets that it owns, without ever missing them.
  const bool is_idle = sandbox.suspended() && sandbox.status.pod_name.empty();
  if (sandbox.own && !is_idle && sandbox.refusal.empty() && !IsTrue(sandbox.status.conditions, kFinished))
    return secrets_.Of(sandbox);
  secrets_.Forget(sandbox.meta.key);
  return kNone;
}

AssignmentFacts Assigner::Assign(const Sandbox& sandbox, const Pod& pod, const SandboxSecrets& secrets) {
  // A new leader that cannot read the Secrets yet leaves the supervisors with what the last one gave them.
  if (secrets.in_outage && WasInForce(sandbox, pod)) return {};
  const AssignmentProgress progress = assignments_.Set(pod.policy(), sandbox.meta.key.name,
                                                       PlanAssignment(sandbox, pod, secrets), context_.steady_now());
  WithdrawUnlessOwned(pod.meta.key);  // either may have gone since it was read

  // Only those that the Service sends connections to. Any other refuses the pod until it has caught up.
  const auto has_it = [&progress](const PodPtr& supervisor) {
    return !supervisor->ready || supervisor->meta.deleting || progress.enforced_by.contains(supervisor->meta.uid);
  };
  AssignmentFacts facts{
      .problem = secrets.problem, .command_result = progress.command_result, .sent_at = progress.sent_at};
  facts.confirmed = progress.followed_by_guard &&
                    std::ranges::all_of(context_.cluster.pods.Tagged(tag::Supervises(pod.policy())), has_it);
  if (!progress.guard_error.empty())
    facts.problem = {reason::kApplying, "Its guard cannot record its settings: " + Quote(progress.guard_error)};
  return facts;
}

void Assigner::WithdrawUnlessOwned(const ObjectKey& pod) {
  const PodPtr stored = context_.cluster.pods.Find(pod);
  const auto sandbox = stored ? context_.cluster.sandboxes.Find({pod.ns, stored->owner.name}) : nullptr;
  if (!sandbox || sandbox->meta.uid != stored->owner.uid || sandbox->meta.deleting) assignments_.Withdraw(pod);
}

void Assigner::OnSandboxGone(const ObjectMeta& sandbox) {
  for (const PodPtr& pod : context_.cluster.pods.Tagged(tag::OwnedBy(sandbox))) assignments_.Withdraw(pod->meta.key);
}

void Assigner::OnSupervisorsChanged(const ObjectKey& policy) {
  for (const ObjectKey& key : assignments_.SandboxesUnder(policy)) sandboxes_.Add(key);
}

bool Assigner::OnMessage(LinkId link, const ObjectKey& policy, const wire::Message& message) {
  if (const auto* enforced = std::get_if<wire::AssignmentEnforced>(&message)) {
    Wake(assignments_.OnEnforced(link, *enforced));
    if (!enforced->revision.empty()) WithdrawUnlessOwned({policy.ns, enforced->pod});
  } else if (const auto* followed = std::get_if<wire::AssignmentFollowed>(&message)) {
    Wake(assignments_.OnFollowed(policy, *followed));
  } else if (const auto* kept = std::get_if<wire::AssignmentKept>(&message)) {
    assignments_.OnKept(link, kept->pod);
    WithdrawUnlessOwned({policy.ns, kept->pod});
  } else {
    return false;
  }
  return true;
}

void Assigner::Wake(const std::optional<ObjectKey>& sandbox) {
  if (sandbox) sandboxes_.Add(*sandbox);
}

}  // namespace proofbox
