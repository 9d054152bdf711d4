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
#include "operator/verdict/supervisor_rows.h"

namespace proofbox {

// An encrypted channel to every supervisor pod, on a thread of its own. It hands them their policy, sends the control
// probes that they ask for, and brings back their tables. Safe from any thread.
class SupervisorLinks {
 public:
  struct Handlers {
    std::function<void(const ObjectKey& policy)> on_change;
    std::function<void(LinkId link, const ObjectKey& policy, const wire::Message& message)> on_message;
    std::function<void(LinkId link, const ObjectKey& policy, const std::string& pod_uid)> on_opened;
    std::function<void(LinkId link)> on_closed;
  };
  // What every supervisor of a policy is to enforce.
  struct Desired {
    wire::Configure configure;
    wire::BreachedPods breached;
  };

  SupervisorLinks(RootKey key, Handlers handlers);
  ~SupervisorLinks();

  // Sets a policy's supervisors and what they are to enforce. With no pods, the policy is forgotten.
  void Sync(const ObjectKey& policy, const Desired& desired, const std::vector<PodPtr>& supervisors);

  // Tells a policy's supervisors, now and on each later connection, whose pod this is.
  void SetOwner(const ObjectKey& policy, wire::PodOwner owner);

  // It is dropped if that connection has ended.
  void Send(LinkId link, wire::Message message);

  // Connects on the links' thread, and sends nothing.
  void TryToConnect(const Endpoint& target, std::function<void(bool connected)> done);

  // Nothing once there is a supervisor, and every one has confirmed the latest spec.
  std::optional<Cause> ProblemWith(const ObjectKey& policy) const;
  std::optional<Cause> CredentialProblem(const ObjectKey& policy) const;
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
  // These are the loop's alone.
  io::SocketReserve sockets_{loop_};
  LinkId last_link_ = 0;
  std::map<LinkId, std::unique_ptr<wire::Channel>> channels_;
  std::map<ObjectKey, std::map<std::string, std::shared_ptr<Link>>> links_;
  std::map<ObjectKey, std::map<std::string, wire::PodOwner>> owners_;  // by policy and pod
  std::jthread thread_;
};

}  // namespace proofbox
