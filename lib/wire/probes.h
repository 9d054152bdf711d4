#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/base/ip.h"
#include "lib/evidence/observation.h"
#include "lib/io/socket_reserve.h"

namespace proofbox::wire {

enum class Transport { kTcp, kUdp };

Route RouteOf(Transport transport, const IpAddress& address);

// A supervisor's answer to a nonce that it expects.
inline constexpr std::string_view kReceipt = "seen\n";

enum class ProbeOutcome {
  kLocalError,  // it did not leave, so its silence shows nothing
  kNoRoute,     // likewise, but by the pod's routes, which no workload can change
  kSilent,      // it left, and was dropped or refused
  kReached,     // something accepted the connection, or replied
};

struct Probe {
  Transport transport{};
  Endpoint target;
  std::string payload;

  // Filled in.
  ProbeOutcome outcome{};
  std::string error;  // why it did not leave
  std::string reply;

  Route route() const { return RouteOf(transport, target.address); }
};

// The nonce for one port, over both transports to each address.
std::vector<Probe> NonceProbes(const std::vector<IpAddress>& addresses, std::uint16_t port, const std::string& nonce);

// Sends them together, and calls back when every one has a reply or the window ends. Datagrams are repeated.
// `sockets` must last until then.
void SendProbes(io::SocketReserve& sockets, std::vector<Probe> probes, Duration window,
                std::function<void(const std::vector<Probe>&)> done);

}  // namespace proofbox::wire
