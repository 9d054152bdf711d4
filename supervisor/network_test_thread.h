#pragma once

#include <thread>

#include "lib/wire/ports.h"
#include "supervisor/assignment_relay.h"
#include "supervisor/cluster_dns.h"
#include "supervisor/network_test_server.h"
#include "supervisor/operator_link.h"
#include "supervisor/probe_port.h"

namespace proofbox::supervisor {

// Gives a NetworkTestServer its sockets and its clock, on a thread of its own, so that tests and proxied traffic never
// wait for each other. The same channels carry assignments, so it has their relay too. One other thread may call it.
class NetworkTestThread : NetworkTestServer::Actions, AssignmentRelay::Actions {
 public:
  // These are called on that thread of its own.
  struct Handlers {
    std::function<void(const wire::Message&)> on_message_for_proxy;
    std::function<void(const std::string& pod, bool cut_off)> set_cut_off;
  };

  NetworkTestThread(const wire::Keyring& keyring, Handlers handlers);
  NetworkTestThread(const NetworkTestThread&) = delete;
  NetworkTestThread& operator=(const NetworkTestThread&) = delete;
  ~NetworkTestThread() override;

  // Fills in the ports that it got. Guards are told to probe `own_addresses`.
  Result<> Start(const IpAddress& address, wire::SupervisorPorts& ports, const std::vector<std::string>& own_addresses,
                 const ClusterDns& dns);

  void Instruct(wire::Instructions instructions, StringMap authorities);
  void SetOutsideTargets(OutsideTargets targets);
  // Sends guards to other replicas.
  void StopServingGuards();

  // False if no operator is connected.
  bool TellOperator(wire::Message message);

 private:
  void ServeGuard(io::StreamPtr stream);
  void OnGuardMessage(GuardId guard, const wire::Message& message);
  void OnOperatorMessage(const wire::Message& message);
  void EndGuard(GuardId guard);
  void Tick();

  bool SendToOperator(const wire::Message& message) override { return link_.Send(message); }
  bool OperatorIsBehind() const override;
  void SendToGuard(GuardId guard, const wire::Message& message) override;
  void SetCutOff(const std::string& pod, bool cut_off) override { handlers_.set_cut_off(pod, cut_off); }
  std::string NewNonce() override;
  std::uint64_t WitnessOverruns() override { return witness_.Overruns(); }
  void CloseGuard(GuardId guard) override;
  void Enforce(const wire::Assignment& assignment) override { handlers_.on_message_for_proxy(assignment); }
  void SendToGuardOf(const std::string& pod, const wire::GuardAssignment& assignment) override;

  struct GuardConnection {
    std::unique_ptr<wire::Channel> channel;
    bool proven = false;
  };

  const wire::Keyring keyring_;
  const Handlers handlers_;
  io::Loop loop_;
  io::Timer ticker_{loop_};
  ProbePort allowed_, witness_;
  OperatorLink link_;
  std::optional<NetworkTestServer> server_;
  std::unordered_map<GuardId, GuardConnection> guards_;
  std::unordered_map<std::string, GuardId> guard_of_pod_;  // its latest
  AssignmentRelay assignments_{*this};
  GuardId last_guard_ = 0;
  std::uint64_t guard_messages_ = 0;
  io::ListenerPtr guard_listener_, link_listener_;
  std::jthread thread_;
};

}  // namespace proofbox::supervisor
