#pragma once

#include <map>
#include <optional>
#include <vector>

#include "lib/io/listener.h"

namespace proofbox::guard {

// A loopback address for each allowed name that the workload has looked up, with a listener on each of its ports.
class StandIns {
 public:
  using Serve = std::function<void(const io::StreamPtr& client, const std::string& host_and_port)>;

  // Linux, unlike gVisor, lets no one listen on all addresses of a port that a stand-in has. There `lease` says how
  // long an unused one is kept.
  StandIns(io::Loop& loop, std::optional<Duration> lease, Serve serve)
      : loop_(loop), lease_(lease), serve_(std::move(serve)), sweep_(loop) {}

  // It fails if the name can have none of its ports.
  Result<IpAddress> Open(const std::string& name, const std::vector<std::uint16_t>& ports);

 private:
  struct StandIn {
    IpAddress address;
    std::map<std::uint16_t, io::ListenerPtr> listeners;
    Instant used;
  };

  IpAddress FreeAddressFor(const std::string& name) const;
  void MakeRoom(std::size_t listeners);
  void Sweep(Duration lease);

  io::Loop& loop_;
  const std::optional<Duration> lease_;
  const Serve serve_;
  io::Timer sweep_;
  std::map<std::string, StandIn> by_name_;
};

}  // namespace proofbox::guard
