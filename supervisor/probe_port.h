#pragma once

#include <functional>

#include "lib/evidence/observation.h"
#include "lib/io/listener.h"

namespace proofbox::supervisor {

// One port, TCP and UDP, at which nonces arrive. It says nothing to anyone whose nonce is not expected.
class ProbePort {
 public:
  // Gives whether the nonce is expected.
  using OnNonce = std::function<bool(std::string_view nonce, Route route)>;

  Result<> Listen(io::Loop& loop, const Endpoint& local, const OnNonce& on_nonce);
  std::uint16_t port() const { return tcp_->port(); }

  // Takes the probes that have reached the port and still wait for the loop.
  void CatchUp();

  // If this has grown, a probe may have come unseen.
  std::uint64_t Overruns() { return tcp_->Overruns() + udp_->Overruns(); }

 private:
  io::BriefListenerPtr tcp_, udp_;
};

}  // namespace proofbox::supervisor
