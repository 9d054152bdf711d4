#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "operator/control/context.h"
#include "operator/control/node_controls.h"
#include "operator/control/node_reads.h"
#include "operator/control/supervisor_links.h"

namespace proofbox {

// Judges what supervisors observed, and withdraws a pass that has gone stale or void. A guard is released only after
// the verdict is stored on its pod. Safe from any thread, with one thread at a time for each pod.
class Verifier {
 public:
  using AskForRetest = std::function<void(const ObjectKey& policy, const wire::Retest& retest)>;

  Verifier(const Context& context, AskForRetest ask_for_retest)
      : context_(context), ask_for_retest_(std::move(ask_for_retest)), node_reads_(context.client) {}

  // Gives the pod that now waits for Reconcile, unless it could be answered at once.
  std::optional<ObjectKey> Submit(const ObjectKey& policy, const wire::Observed& observed,
                                  SupervisorLinks::Reply reply);

  // Whether the stored verdict is a pass that was judged from this observation, with all else as it is now. If so,
  // it counts as a test. It never blocks.
  bool StillPasses(const ObjectKey& policy, const wire::Repeated& repeated);

  // Whether this observation of the pod waits for Reconcile. If so, its decision will answer this later test.
  bool StillWaits(const ObjectKey& policy, const wire::Repeated& repeated, const SupervisorLinks::Reply& reply);

  kube::ApiResult<kube::Recheck> Reconcile(const ObjectKey& key);

  // Since this leader last heard a test of the pod that it could judge.
  Duration AgeOfEvidence(const ObjectKey& key);

 private:
  // Every pod may have one waiting, so the lists that are most of a report, and alike in most, are kept once.
  struct Submission {
    std::string test_id;
    SupervisorLinks::Reply reply;
    NodeReads::Moment came = 0;
    std::string digest;
    std::string rules;  // a digest of the pod's NetworkPolicies when it was heard
    Shared<std::vector<CheckResult>> checks;
    Shared<std::vector<std::string>> kernel_fields;
    Observation rest;
    Instant heard = SteadyTime();
    bool is_latest = true;

    Observation Whole() const;
    Instant CountsFrom() const { return is_latest ? SteadyTime() : heard; }
  };

  // What this leader has heard of a pod.
  struct Memory {
    std::size_t uid_hash = 0;
    std::atomic<Instant> heard = SteadyTime();
    Duration interval{};      // then, since the guard may not have heard of a shorter one yet
    std::string fingerprint;  // of all that the stored verdict was judged from; written under the lock
    std::size_t setting = 0;  // of the last judgement, but for the probes' arrivals; it only ever withholds a pass

    // Under the lock. A test that waited may be older than one that was answered at once.
    void Hear(Instant when) { heard = std::max(heard.load(), when); }
  };

  Memory& MemoryOf(const Pod& pod);
  std::vector<NetworkPolicyPtr> NetworkPoliciesAround(const Pod& pod) const;
  std::string Fingerprint(const Pod& pod, const StoredPolicy* policy, const std::string& observation_digest,
                          const Connections& node_control) const;
  std::size_t Setting(const Pod& pod, const StoredPolicy* policy, const GuardReport& report,
                      const Connections& node_control) const;
  bool HearAgain(const Pod& pod, const std::string& observation_digest, const Connections& node_control);
  std::optional<wire::Decision> Recall(const Pod& pod, const Observation& observation);
  std::optional<std::string> WhyItAddsNothing(const Pod& pod, const Observation& observation);
  std::optional<std::string> WhyNoReleaseYet(const Pod& pod, const ObjectKey& policy_key,
                                             const StoredPolicy* policy) const;
  kube::ApiResult<wire::Decision> Decide(const Pod& cached, const Submission& submission, Memory& memory);
  kube::ApiResult<kube::Recheck> Watch(const Pod& pod, const Memory& memory) const;
  kube::ApiResult<Pod> Store(const Pod& pod, const PodVerdict& verdict) const;

  const Context& context_;
  const AskForRetest ask_for_retest_;
  NodeControls node_controls_;
  NodeReads node_reads_;
  std::mutex mutex_;
  std::map<ObjectKey, Submission> waiting_;
  std::map<ObjectKey, Memory> memories_;  // only the thread that has a pod changes its entry, but for `heard`
};

}  // namespace proofbox
