#pragma once

#include <functional>
#include <vector>

#include "lib/base/ip.h"
#include "lib/io/loop.h"
#include "lib/wire/messages.h"

namespace proofbox::guard {

struct NetworkFindings {
  Routes routes;
  Routes witness_answered;
  DnsOutcome dns{};
  Connections node_access;
};

// The pod's addresses that can leave the link. Empty if they cannot be listed.
std::vector<IpAddress> RoutableAddresses();

// The guard's half of `network-egress`: the allowed port, then the forbidden one, DNS and `node_targets`,
// then the allowed port again, in each family of `own_addresses`.
void TestNetwork(io::Loop& loop, const wire::ProbePlan& plan, const std::vector<IpAddress>& own_addresses,
                 const std::vector<Endpoint>& node_targets, std::function<void(const NetworkFindings&)> done);

}  // namespace proofbox::guard
