#include "operator/control/verifier.h"

#include <nlohmann/json.hpp>

#include "lib/base/log.h"
#include "lib/kube/resources.h"
#include "lib/policy/policy.h"
#include "operator/plan/judge_pod.h"

namespace proofbox {
namespace {

wire::Decision Hold(std::string why) { return {.why = std::move(why)}; }

}  // namespace

std::optional<ObjectKey> Verifier::Submit(const ObjectKey& policy, const wire::Observed& observed,
                                          SupervisorLinks::Reply reply) {
  // A supervisor speaks only for its own policy's pods.
  const ObjectKey key{policy.ns, observed.pod};
  const PodPtr pod = context_.cluster.pods.Find(key);
  if (!pod || pod->is_supervisor || pod->policy() != policy) {
    reply({.test_id = observed.test_id, .why = "the operator knows no such sandbox pod under this policy"});
    return std::nullopt;
  }
  if (IsStillSettling(observed.observation)) {
    reply({.test_id = observed.test_id, .why = "the network test has not passed yet"});
    return std::nullopt;
  }
  const std::scoped_lock lock(mutex_);
  waiting_[key] = {policy, observed, std::move(reply)};
  return key;
}

kube::ApiResult<kube::Recheck> Verifier::Reconcile(const ObjectKey& pod) {
  std::unique_lock lock(mutex_);
  const auto entry = waiting_.extract(pod);
  lock.unlock();
  if (!entry) return std::nullopt;
  // After a failure the guard tests again, so evidence is never judged late.
  const Submission& submission = entry.mapped();
  const auto decided = Decide(pod, submission);
  wire::Decision decision =
      decided ? *decided : Hold("the operator cannot judge the pod: " + decided.error().ToString());
  decision.test_id = submission.observed.test_id;
  submission.reply(decision);
  if (!decided && !decided.error().not_found()) return tl::unexpected(decided.error());
  return std::nullopt;
}

kube::ApiResult<wire::Decision> Verifier::Decide(const ObjectKey& key, const Submission& submission) const {
  Cluster& cluster = context_.cluster;
  const auto stored = context_.client.Get(kube::kPods, key);
  if (!stored) return tl::unexpected(stored.error());
  const Pod pod = ReadPod(*stored, context_.key);
  const Observation& observation = submission.observed.observation;
  if (pod.meta.uid != observation.report.pod_uid) return Hold("the evidence is from another pod of this name");
  if (pod.meta.deleting || pod.node.empty()) return Hold("the pod is not meant to be running");
  // Without its policy there is no knowing which runtimes it may run under.
  const auto policy = cluster.LivePolicy(submission.policy);
  const bool policy_stands = policy ? policy->refusal.empty() : submission.policy.name == kDefaultPolicy;
  if (!policy_stands && !pod.released()) return Hold("its policy is missing or not accepted");
  const auto node = context_.client.Get(kube::kNodes, {"", pod.node});
  if (!node) return tl::unexpected(node.error());

  const auto runtime_class = cluster.runtime_classes.Find({"", TextAt(*stored, "spec.runtimeClassName")});
  const std::string handler = runtime_class ? runtime_class->handler : "";
  const PodVerdict verdict = JudgePod(
      {.pod = *stored,
       .observation = observation,
       .policy = submission.policy,
       .isolation = policy ? policy->isolation : policy::Policy().isolation,
       .node = {pod.node, TextAt(*node, "status.nodeInfo.bootID"), TextAt(*node, "status.nodeInfo.kernelVersion")},
       .runtime_handler = handler,
       .network_policies = cluster.network_policies.Tagged(tag::In(key.ns)),
       .earlier = pod.verdict,
       .now = WallTime()});

  if (verdict != pod.verdict) {
    const Json metadata = {{"uid", pod.meta.uid}, {"annotations", SealVerdict(verdict, pod.meta.uid, context_.key)}};
    const auto signed_pod = context_.client.Patch(kube::kPods, key, {{"metadata", metadata}});
    if (!signed_pod) return tl::unexpected(signed_pod.error());
    // A delete that came first shows here. One that comes later fails its version precondition.
    if (ReadMeta(*signed_pod).deleting) return Hold("the pod is being deleted");
    for (const CheckResult& result : verdict.evidence.checks) context_.metrics.CountVerdict(result, handler);
    log::Info("judged a pod", {{"pod", key.ToString()},
                               {"contained", NameOf(verdict.conclusion.contained)},
                               {"reason", verdict.conclusion.cause.reason}});
  }
  return wire::Decision{.release = verdict.conclusion.contained == Truth::kTrue,
                        .why = verdict.conclusion.cause.message};
}

}  // namespace proofbox
