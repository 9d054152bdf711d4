#pragma once

#include "supervisor/network_test_server.h"
#include "tests/simulation/verification/network.h"

namespace proofbox::simulation {

inline constexpr Duration kInterval = 4s;
inline constexpr const char* kOutsideHost = "a.test:443";

// One end of a connection, as the other end holds it.
struct Peer {
  Network::Receiver receive;
  std::function<void()> on_closed;
};

// One replica, with the real NetworkTestServer. A restart loses all that it knew.
class SimulatedSupervisor : supervisor::NetworkTestServer::Actions {
 public:
  SimulatedSupervisor(Network& network, int index) : network_(network), index_(index) {}

  bool running() const { return server_.has_value(); }
  void Start();
  void Stop();

  // Connections are named by numbers that are never used again, so a message for one that has ended is dropped.
  supervisor::GuardId AcceptGuard(const std::string& pod, Peer guard);
  void FromGuard(supervisor::GuardId guard, const wire::Message& message);
  void DropGuard(supervisor::GuardId guard);

  std::uint64_t AcceptOperator(Peer leader);
  void FromOperator(std::uint64_t link, const wire::Message& message);
  void DropOperator();
  bool has_operator() const { return operator_.has_value(); }

  // Gives whether it was expected.
  bool Probe(supervisor::NetworkTestServer::Port port, const std::string& nonce, Route route);

  void DropAllConnections();
  bool HasCutOff(const std::string& pod) const { return cut_off_.contains(pod); }

 private:
  void Tick(int run);

  bool SendToOperator(const wire::Message& message) override;
  bool OperatorIsBehind() const override { return network_.faulty && network_.OneIn(6); }
  void SendToGuard(supervisor::GuardId guard, const wire::Message& message) override;
  void SetCutOff(const std::string& pod, bool cut_off) override;
  std::string NewNonce() override { return Cat("s", index_, "-", ++last_number_); }
  std::uint64_t WitnessOverruns() override { return 0; }
  void CloseGuard(supervisor::GuardId guard) override;

  Network& network_;
  const int index_;
  std::optional<supervisor::NetworkTestServer> server_;
  std::map<supervisor::GuardId, Peer> guards_;
  std::optional<Peer> operator_;
  std::set<std::string> cut_off_;
  std::uint64_t last_number_ = 0, link_ = 0;
  int runs_ = 0;
};

}  // namespace proofbox::simulation
