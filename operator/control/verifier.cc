#include "operator/control/verifier.h"

#include <nlohmann/json.hpp>

#include "lib/api/reasons.h"
#include "lib/base/crypto.h"
#include "lib/base/log.h"
#include "lib/kube/resources.h"
#include "operator/plan/valid_for.h"

namespace proofbox {
namespace {

constexpr int kIntervalsOfTrust = 3;

wire::Decision Hold(std::string why) { return {.why = std::move(why)}; }

wire::Decision DecisionOf(const PodVerdict& verdict) {
  return {.release = verdict.conclusion.contained == Truth::kTrue,
          .breach = verdict.breach.has_value(),
          .why = verdict.conclusion.cause.message};
}

// A terminating pod gets no new verdict, but its workload runs for as long a grace period as its template asks.
bool LeaksOnItsWayOut(const Pod& pod, const Observation& observation) {
  return pod.meta.deleting && pod.meta.uid == observation.report.pod_uid && !observation.arrivals.witness.empty();
}

bool Passed(const Pod& pod) { return pod.verdict && pod.verdict->conclusion.contained == Truth::kTrue; }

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
  if (auto decision = Recall(*pod, observed.observation)) {
    decision->test_id = observed.test_id;
    reply(*decision);
    return std::nullopt;
  }
  if (const auto why = WhyItAddsNothing(*pod, observed.observation)) {
    reply({.test_id = observed.test_id, .why = *why});
    return std::nullopt;
  }
  Observation rest = observed.observation;
  Submission submission{observed.test_id,
                        std::move(reply),
                        node_reads_.Now(),
                        wire::DigestOf(observed.observation),
                        DigestOfRules(NetworkPoliciesAround(*pod), *pod->labels),
                        std::exchange(rest.report.checks, {}),
                        std::exchange(rest.report.kernel.fields, {}),
                        std::move(rest)};
  const std::scoped_lock lock(mutex_);
  waiting_.insert_or_assign(key, std::move(submission));
  return key;
}

Observation Verifier::Submission::Whole() const {
  Observation whole = rest;
  whole.report.checks = *checks;
  whole.report.kernel.fields = *kernel_fields;
  return whole;
}

// Under load many tests lose a probe at once. If those went to the queue and the API server, more would follow.
std::optional<wire::Decision> Verifier::Recall(const Pod& pod, const Observation& observation) {
  if (!Passed(pod)) return std::nullopt;
  const auto node_control = node_controls_.Recent(pod.host_ip);
  if (!node_control) return std::nullopt;
  const CheckResult network = JudgeNetworkEgress(observation, pod.node).result;
  if (network.verdict != Verdict::kNotChecked) {
    if (!HearAgain(pod, wire::DigestOf(observation), *node_control)) return std::nullopt;
    return DecisionOf(pod.verdict.value_or(PodVerdict()));
  }
  const std::size_t setting =
      Setting(pod, context_.cluster.LivePolicy(pod.policy()).get(), observation.report, *node_control);
  const std::scoped_lock lock(mutex_);
  const auto memory = memories_.find(pod.meta.key);
  if (memory == memories_.end() || memory->second.setting != setting) return std::nullopt;
  return Hold(network.ToString());
}

// A lost probe must not take the place of a whole test, or a pod in a long queue would have one chance for its three.
std::optional<std::string> Verifier::WhyItAddsNothing(const Pod& pod, const Observation& observation) {
  const CheckResult network = JudgeNetworkEgress(observation, pod.node).result;
  if (!Passed(pod) || network.verdict != Verdict::kNotChecked) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  const auto waiting = waiting_.find(pod.meta.key);
  if (waiting == waiting_.end()) return std::nullopt;
  const Observation earlier = waiting->second.Whole();
  const bool was_whole = JudgeNetworkEgress(earlier, pod.node).result.verdict != Verdict::kNotChecked;
  if (!was_whole || earlier.report != observation.report) return std::nullopt;
  waiting->second.is_latest = false;
  return network.ToString();
}

kube::ApiResult<kube::Recheck> Verifier::Reconcile(const ObjectKey& key) {
  PodPtr pod = context_.cluster.pods.Find(key);
  std::unique_lock lock(mutex_);
  if (waiting_.empty()) node_reads_.Forget();
  const auto submission = waiting_.extract(key);
  if (!pod || (!pod->verdict && !submission)) {
    memories_.erase(key);
    return std::nullopt;
  }
  Memory& memory = MemoryOf(*pod);
  lock.unlock();
  if (submission) {
    // After a failure the guard tests again, so evidence is never judged late.
    const auto decided = Decide(*pod, submission.mapped(), memory);
    wire::Decision decision =
        decided ? *decided : Hold("the operator cannot judge the pod: " + decided.error().ToString());
    decision.test_id = submission.mapped().test_id;
    submission.mapped().reply(decision);
    if (!decided && !decided.error().not_found()) return tl::unexpected(decided.error());
    pod = context_.cluster.pods.Find(key);
  }
  return pod ? Watch(*pod, memory) : std::nullopt;
}

// A new leader gives each pod the full time, since what it missed says nothing against the pod.
Verifier::Memory& Verifier::MemoryOf(const Pod& pod) {
  Memory& memory = memories_[pod.meta.key];
  const std::size_t uid_hash = std::hash<std::string>()(pod.meta.uid);
  if (std::exchange(memory.uid_hash, uid_hash) != uid_hash) {
    memory.heard = SteadyTime();
    memory.fingerprint.clear();
  }
  return memory;
}

Duration Verifier::AgeOfEvidence(const ObjectKey& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = memories_.find(key);
  return found == memories_.end() ? 0s : Since(found->second.heard);
}

bool Verifier::StillPasses(const ObjectKey& policy, const wire::Repeated& repeated) {
  const PodPtr pod = context_.cluster.pods.Find({policy.ns, repeated.pod});
  if (!pod || pod->policy() != policy || !Passed(*pod)) return false;
  const auto node_control = node_controls_.Recent(pod->host_ip);
  return node_control && HearAgain(*pod, repeated.digest, *node_control);
}

bool Verifier::StillWaits(const ObjectKey& policy, const wire::Repeated& repeated,
                          const SupervisorLinks::Reply& reply) {
  const PodPtr pod = context_.cluster.pods.Find({policy.ns, repeated.pod});
  if (!pod || pod->policy() != policy) return false;
  std::string rules = DigestOfRules(NetworkPoliciesAround(*pod), *pod->labels);
  const std::scoped_lock lock(mutex_);
  const auto waiting = waiting_.find(pod->meta.key);
  if (waiting == waiting_.end() || waiting->second.digest != repeated.digest) return false;
  waiting->second.test_id = repeated.test_id;
  waiting->second.reply = reply;
  waiting->second.rules = std::move(rules);
  waiting->second.heard = SteadyTime();
  return true;
}

bool Verifier::HearAgain(const Pod& pod, const std::string& observation_digest, const Connections& node_control) {
  const std::string fingerprint =
      Fingerprint(pod, context_.cluster.LivePolicy(pod.policy()).get(), observation_digest, node_control);
  const std::scoped_lock lock(mutex_);
  const auto memory = memories_.find(pod.meta.key);
  if (memory == memories_.end() || memory->second.fingerprint != fingerprint) return false;
  memory->second.heard = SteadyTime();
  return true;
}

std::vector<NetworkPolicyPtr> Verifier::NetworkPoliciesAround(const Pod& pod) const {
  return context_.cluster.network_policies.Tagged(tag::In(pod.meta.key.ns));
}

std::string Verifier::Fingerprint(const Pod& pod, const StoredPolicy* policy, const std::string& observation_digest,
                                  const Connections& node_control) const {
  std::string versions = Cat(pod.meta.version, " ", Dump(node_control));
  if (policy != nullptr) versions += Cat(" ", policy->meta.uid, " ", policy->demands, " ", policy->refusal);
  for (const NetworkPolicyPtr& each : Selecting(NetworkPoliciesAround(pod), *pod.labels)) {
    versions += Cat(" ", each->meta.version);
  }
  return Digest({versions, observation_digest});
}

std::size_t Verifier::Setting(const Pod& pod, const StoredPolicy* policy, const GuardReport& report,
                              const Connections& node_control) const {
  return std::hash<std::string>()(Fingerprint(pod, policy, wire::DigestOf({report, {}}), node_control));
}

std::optional<std::string> Verifier::WhyNoReleaseYet(const Pod& pod, const ObjectKey& policy_key,
                                                     const StoredPolicy* policy) const {
  if (pod.released()) return std::nullopt;
  // Without its policy there is no knowing which runtimes it may run under.
  const bool policy_stands = policy != nullptr ? policy->refusal.empty() : policy_key.name == kDefaultPolicy;
  if (!policy_stands) return "its policy is missing or not accepted";
  // While a key rotates, the Service may still send the pod to a supervisor that does not know its key.
  const auto lacks_key = [&](const PodPtr& each) {
    return !each->meta.deleting && each->phase == Phase::kActive && each->key_id != context_.key.id;
  };
  if (pod.key_id == context_.key.id &&
      std::ranges::any_of(context_.cluster.pods.Tagged(tag::Supervises(policy_key)), lacks_key)) {
    return "its supervisors are being replaced";
  }
  return std::nullopt;
}

kube::ApiResult<wire::Decision> Verifier::Decide(const Pod& cached, const Submission& submission, Memory& memory) {
  const Observation observation = submission.Whole();
  Cluster& cluster = context_.cluster;
  // Read once, so that the fingerprint names the very policy that the pod is judged under.
  const auto policy = cluster.LivePolicy(cached.policy());
  const VerificationRules rules = cluster.TermsOf(policy.get()).verification;
  if (LeaksOnItsWayOut(cached, observation) && rules.on_breach == OnBreach::kStop) {
    return context_.Delete(kube::kPods, cached.meta, kGraceAfterBreach).map([] {
      return Hold("the pod is being stopped");
    });
  }
  if (const auto why = WhyNotFrom(cached, observation.report)) return Hold(*why);
  memory.interval = rules.interval;
  const Connections node_control = node_controls_.For(cached.host_ip);
  const std::string fingerprint = Fingerprint(cached, policy.get(), submission.digest, node_control);
  if (cached.verdict && fingerprint == memory.fingerprint) {  // at rest, the API server hears nothing
    const std::scoped_lock lock(mutex_);
    memory.Hear(submission.CountsFrom());
    return DecisionOf(*cached.verdict);
  }

  const auto stored = context_.client.Get(kube::kPods, cached.meta.key);
  if (!stored) return tl::unexpected(stored.error());
  const Pod pod = ReadPod(*stored, context_.key);
  if (const auto why = WhyNotFrom(pod, observation.report)) return Hold(*why);
  if (const auto why = WhyNoReleaseYet(pod, cached.policy(), policy.get())) return Hold(*why);
  const auto node = node_reads_.After(submission.came, pod.node);
  if (!node) return tl::unexpected(node.error());
  const auto runtime_class = cluster.runtime_classes.Find({"", TextAt(*stored, "spec.runtimeClassName")});
  const auto network_policies = NetworkPoliciesAround(cached);
  const PodVerdict verdict = JudgePod({.pod = *stored,
                                       .observation = observation,
                                       .policy = cached.policy(),
                                       .terms = cluster.TermsOf(policy.get()),
                                       .node = *node,
                                       .runtime_handler = runtime_class ? runtime_class->handler : "",
                                       .network_policies = network_policies,
                                       .earlier = pod.verdict,
                                       .now = context_.now(),
                                       .node_control = node_control,
                                       .released = pod.released()});
  if (verdict.conclusion.contained == Truth::kTrue &&
      submission.rules != DigestOfRules(network_policies, *cached.labels)) {
    return Hold("its NetworkPolicies have changed since the test");
  }
  const std::size_t setting = Setting(cached, policy.get(), observation.report, node_control);
  if (IsAMissedTest(pod.verdict, verdict)) {
    const std::scoped_lock lock(mutex_);
    memory.setting = setting;
    return Hold(verdict.conclusion.cause.message);
  }

  if (verdict != pod.verdict) {
    const auto signed_pod = Store(pod, verdict);
    if (!signed_pod) return tl::unexpected(signed_pod.error());
    // A delete that came first shows here. One that comes later fails its version precondition.
    if (signed_pod->meta.deleting) return Hold("the pod is being deleted");
    const std::string handler = verdict.evidence.ValidFor("runtimeHandler");
    for (const CheckResult& result : verdict.evidence.Open().checks) context_.metrics.CountVerdict(result, handler);
    if (!pod.released() && !verdict.released_at.empty())
      context_.metrics.ObserveVerification(Duration(observation.report.held_ms));
    if (verdict.breach && !(pod.verdict && pod.verdict->breach)) {
      context_.metrics.CountBreach(verdict.conclusion.cause.reason, *verdict.breach);
    }
  }
  const std::scoped_lock lock(mutex_);
  memory.fingerprint = pod.meta.version == cached.meta.version ? fingerprint : "";
  memory.setting = setting;
  memory.Hear(submission.CountsFrom());
  return DecisionOf(verdict);
}

kube::ApiResult<kube::Recheck> Verifier::Watch(const Pod& pod, const Memory& memory) const {
  if (!pod.verdict || pod.meta.deleting || pod.phase != Phase::kActive) return std::nullopt;
  if (!pod.retest.empty() && pod.retest != pod.verdict->evidence.ValidFor("retest")) {
    ask_for_retest_(pod.policy(), {pod.meta.key.name, pod.retest});
  }
  if (!Passed(pod)) return std::nullopt;
  const Duration interval =
      context_.cluster.TermsOf(context_.cluster.LivePolicy(pod.policy()).get()).verification.interval;
  const Duration trust = kIntervalsOfTrust * std::max(interval, memory.interval) - Since(memory.heard);
  auto doubt = WhyVoid(pod, NetworkPoliciesAround(pod));
  if (!doubt && trust > 0s) return trust;
  const Cause stale{reason::kEvidenceStale,
                    "No test of the pod has passed for three intervals. Look at its guard's log and its supervisor."};
  const auto stored = Store(pod, Doubted(pod.verdict.value_or(PodVerdict()), doubt.value_or(stale), context_.now()));
  if (!stored && !stored.error().not_found()) return tl::unexpected(stored.error());
  ask_for_retest_(pod.policy(), {pod.meta.key.name});
  return std::nullopt;
}

// Only this thread writes the pod's verdict, and it reads its own writes, so it needs no version precondition.
kube::ApiResult<Pod> Verifier::Store(const Pod& pod, const PodVerdict& verdict) const {
  Json metadata = {{"uid", pod.meta.uid}, {"annotations", SealVerdict(verdict, pod.meta.uid, context_.key)}};
  // This ends the API server's tracking of who set which field, which is much of what the claim's patch would cost.
  metadata["managedFields"].push_back(Json::object());
  const auto reply = context_.client.Patch(context_.cluster.pods.resource(), pod.meta.key, {{"metadata", metadata}});
  if (const auto remembered = Remember(context_.cluster.pods.store(), reply); !remembered)
    return tl::unexpected(remembered.error());
  log::Info("judged a pod", {{"pod", pod.meta.key.ToString()},
                             {"contained", NameOf(verdict.conclusion.contained)},
                             {"reason", verdict.conclusion.cause.reason}});
  return ReadPod(*reply, context_.key);
}

}  // namespace proofbox
