#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "lib/wire/channel.h"
#include "operator/model/pod.h"

namespace proofbox {

// A channel to every supervisor pod, on a thread of its own. It hands them their policy, sends the control
// probes that they ask for, and brings back what they observe. Safe from any thread.
class SupervisorLinks {
 public:
  using Reply = std::function<void(const wire::Decision&)>;
  struct Handlers {
    std::function<void(const ObjectKey& policy)> on_change;
    std::function<void(const ObjectKey& policy, const wire::Observed& observed, Reply reply)> on_observed;
    std::function<void(const ObjectKey& policy, const wire::Traffic& traffic)> on_traffic;
    std::function<void(const ObjectKey& policy, const wire::Repeated& repeated, Reply reply)> on_repeated;
  };

  SupervisorLinks(RootKey key, Handlers handlers);
  ~SupervisorLinks();

  // Sets a policy's supervisors and the spec that they are to enforce. With no pods, the policy is forgotten.
  void Sync(const ObjectKey& policy, const std::string& spec, const std::vector<PodPtr>& supervisors);

  void AskForRetest(const ObjectKey& policy, const wire::Retest& retest);

  // Nothing once there is a supervisor, and every one has confirmed the latest spec.
  std::optional<Cause> Trouble(const ObjectKey& policy) const;
  std::optional<Cause> CredentialTrouble(const ObjectKey& policy) const;
  int CountInForce(const ObjectKey& policy) const;

 private:
  class Link;
  struct Progress {
    std::string digest;                                 // of the latest spec
    std::map<std::string, wire::Configured> confirmed;  // by pod UID
    std::optional<Cause> pod_problem;
  };

  void Confirm(const ObjectKey& policy, const std::string& pod_uid, const wire::Configured& state);

  const RootKey key_;
  const Handlers handlers_;
  mutable std::mutex mutex_;
  std::map<ObjectKey, Progress> progress_;

  io::Loop loop_;
  std::map<ObjectKey, std::map<std::string, std::shared_ptr<Link>>> links_;  // the loop's alone
  std::jthread thread_;
};

}  // namespace proofbox
