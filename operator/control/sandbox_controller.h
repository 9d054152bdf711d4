#pragma once

#include <map>
#include <mutex>

#include "operator/control/pod_binder.h"
#include "operator/plan/plan_sandbox.h"

namespace proofbox {

// Safe from any thread, with one thread at a time for each Sandbox.
class SandboxController {
 public:
  explicit SandboxController(const Context& context) : context_(context), binder_(context) {}

  // Starts the clock of the claim-duration metric.
  void NoteArrival(const Sandbox& sandbox);

  kube::ApiResult<kube::Recheck> Reconcile(const ObjectKey& key);

 private:
  // `trouble` gets an error that the status explains, to be retried once that is written.
  kube::ApiResult<SandboxPlan> Provide(const Sandbox& sandbox, kube::ApiResult<>& trouble);
  kube::ApiResult<> Publish(const Sandbox& sandbox, const SandboxPlan& plan) const;
  std::optional<Instant> TakeArrival(const ObjectKey& key);

  const Context& context_;
  PodBinder binder_;
  std::mutex mutex_;
  std::map<ObjectKey, Instant> arrivals_;
};

}  // namespace proofbox
