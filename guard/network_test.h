#pragma once

#include <functional>
#include <vector>

#include "lib/io/socket_reserve.h"
#include "lib/wire/guard_messages.h"

namespace proofbox::guard {

// The members of a GuardReport that the network test fills in.
struct NetworkFindings {
  std::vector<std::string> addresses;
  Routes routes;
  Routes witness_answered, witness_confirmed;
  DnsOutcome dns{};
  std::set<std::string> dns_answers;
  Connections node_access, direct_egress;
  std::string local_error;

  void WriteTo(GuardReport& report) const;
};

// The pod's addresses that can leave the link. Empty if they cannot be listed.
std::vector<IpAddress> RoutableAddresses();

// The guard's half of the network checks, in each family of `own_addresses`: the allowed port, then all that must not
// answer, then the allowed port again. A plan with no supervisor's address gives the middle step alone.
void TestNetwork(io::SocketReserve& sockets, const wire::ProbePlan& plan, const std::vector<IpAddress>& own_addresses,
                 const std::vector<Endpoint>& node_targets, std::function<void(const NetworkFindings&)> done);

}  // namespace proofbox::guard
