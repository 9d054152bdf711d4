#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/base/ip.h"
#include "lib/evidence/observation.h"
#include "lib/io/loop.h"

namespace proofbox::wire {

enum class Transport { kTcp, kUdp };

Route RouteOf(Transport transport, const IpAddress& address);

struct Probe {
  Transport transport{};
  Endpoint target;
  std::string payload;
  bool reached = false;  // filled in: something accepted the connection, or replied

  Route route() const { return RouteOf(transport, target.address); }
};

// The nonce for one port, over both transports to each address.
std::vector<Probe> NonceProbes(const std::vector<IpAddress>& addresses, std::uint16_t port, const std::string& nonce);

// Sends them together, and calls back when every one has a reply or the window ends. Datagrams are repeated.
void SendProbes(io::Loop& loop, std::vector<Probe> probes, Duration window,
                std::function<void(const std::vector<Probe>&)> done);

}  // namespace proofbox::wire
