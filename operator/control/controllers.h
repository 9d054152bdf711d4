#pragma once

#include <array>

#include "operator/control/sandbox_controller.h"
#include "operator/control/verifier.h"

namespace proofbox {

// The caches, the controllers, and which change wakes which. It runs none of them.
class Controllers {
 public:
  enum class Urgency { kOrdinary, kServesClaims, kGivesWayToClaims };
  struct Job {
    const char* name;
    kube::WorkQueue& queue;
    int workers;
    kube::Reconcile reconcile;
    Urgency urgency{};
  };

  Controllers(const kube::Client& client, const Settings& settings, const RootKey& key, Metrics& metrics);

  // For when the caches have synced.
  std::array<Job, 4> Jobs();

  // What a supervisor saw of a pod.
  void Observe(const ObjectKey& policy, const wire::Observed& observed, SupervisorLinks::Reply reply);
  // Sets the gauges that no one controller knows.
  void Sample();

  Context& context() { return context_; }

 private:
  void Subscribe();
  void OnSandbox(const Sandbox* before, const Sandbox* after);
  void OnPod(const Pod& pod);
  void OnPart(const Part& part);
  void OnDemand(const ObjectKey& policy);
  void JudgeAgain(const std::string& tag);
  void WakeWaiting(const std::string& tag);

  const RootKey key_;
  Cluster cluster_;
  kube::EventRecorder events_;
  kube::WorkQueue sandbox_queue_, pool_queue_, policy_queue_, verdict_queue_;
  Context context_;
  SandboxController sandboxes_;
  Verifier verifier_;
  SupervisorLinks links_;
};

}  // namespace proofbox
