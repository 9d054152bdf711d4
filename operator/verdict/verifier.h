#pragma once

#include <map>
#include <mutex>

#include "operator/control/context.h"
#include "operator/verdict/plan_verdict.h"

namespace proofbox {

// Gathers what PlanVerdict needs, stores the verdict on the pod, and only then answers the pod's supervisors. Safe from
// any thread, with one thread at a time for each pod.
class Verifier {
 public:
  explicit Verifier(const Context& context) : context_(context) {}

  kube::ApiResult<kube::Recheck> Reconcile(const ObjectKey& key);

  // Since the last test of the pod that lost no probe, or since this leader first saw it.
  Duration AgeOfEvidence(const Pod& pod);

 private:
  // What no cache says of a pod.
  struct History {
    std::string pod_uid;
    LastConclusiveTest last_test;
    std::string network_policy_digest;
    Instant network_policies_since;
    int guard_restarts = 0;
    Instant guard_restarts_since;
    Instant last_leak;
    std::shared_ptr<const PodAudit> audit;  // until the pod has passed
  };

  kube::ApiResult<PodPtr> FindPod(const ObjectKey& key, const std::vector<SupervisorRow>& rows) const;
  History HistoryOf(const Pod& pod);
  kube::ApiResult<> Audit(const Pod& pod, History& history) const;
  VerdictInputs Gather(const Pod& pod, const std::vector<SupervisorRow>& rows, History& history) const;
  std::optional<EvaluatedCheck> FindForeignWidening(const Pod& pod, const policy::Waivers& waivers) const;
  std::optional<std::string> WhyNoRelease(const Pod& pod, const StoredPolicy* policy) const;
  kube::ApiResult<> Store(const Pod& pod, const PodVerdict& verdict, const std::vector<SupervisorRow>& rows) const;
  void AnswerForMissingPod(const ObjectKey& key, const std::vector<SupervisorRow>& rows);

  const Context& context_;
  std::mutex mutex_;
  std::map<ObjectKey, History> histories_;
};

}  // namespace proofbox
