#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "lib/evidence/observation.h"
#include "lib/io/listener.h"

namespace proofbox::supervisor {

// A nonce that is being waited for, and the routes on which it has come.
struct Sighting {
  std::string nonce;
  Routes routes;
};
using SightingPtr = std::shared_ptr<const Sighting>;

// One port, TCP and UDP, that notes which nonces arrive. It goes by nonce alone, since addresses can be
// translated or reused, and says nothing to anyone who has none. It must outlive its sightings.
class Witness {
 public:
  Result<> Listen(io::Loop& loop, const Endpoint& local);
  std::uint16_t port() const { return tcp_->port(); }

  // A fresh nonce, which counts for as long as the pointer is held.
  SightingPtr Expect();

  // Notes the probes that have reached the port and still wait for the loop.
  void CatchUp();

  // If this has grown, a probe may have come unseen.
  std::uint64_t Overruns() { return tcp_->Overruns() + udp_->Overruns(); }

 private:
  bool Note(std::string_view nonce, Route route);

  std::unordered_map<std::string_view, Sighting*> expected_;  // by its own nonce
  io::BriefListenerPtr tcp_, udp_;
};

}  // namespace proofbox::supervisor
