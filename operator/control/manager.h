#pragma once

#include <list>
#include <thread>

#include "operator/control/sandbox_controller.h"
#include "operator/control/verifier.h"

namespace proofbox {

// All that the leader runs: watches, queues and controllers. It is made only once the lease is held, so it
// starts from lists that include everything that the last leader wrote. Its end waits for every write.
class Manager {
 public:
  Manager(const kube::Client& client, const Settings& settings, const RootKey& key, Metrics& metrics);
  ~Manager();

 private:
  void Subscribe();
  void OnPod(const Pod& pod);
  void OnDemand(const ObjectKey& policy);
  void JudgeAgain(const std::string& tag);
  void WakeWaiting(const std::string& tag);
  void RunControllers(const std::stop_token& stop);

  const RootKey key_;
  Cluster cluster_;
  kube::EventRecorder events_;
  kube::WorkQueue sandbox_queue_, pool_queue_, policy_queue_, verdict_queue_;
  const Context context_;
  SandboxController sandboxes_;
  Verifier verifier_;
  SupervisorLinks links_;
  std::vector<std::jthread> threads_;
};

}  // namespace proofbox
