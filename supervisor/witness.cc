#include "supervisor/witness.h"

#include "lib/base/crypto.h"
#include "lib/io/line_listener.h"
#include "lib/wire/probes.h"

namespace proofbox::supervisor {
namespace {

constexpr std::string_view kReceipt = "seen\n";
constexpr std::size_t kNonceBytes = 16;

}  // namespace

Result<> Witness::Listen(io::Loop& loop, const Endpoint& local) {
  const auto tcp = io::ListenForLines(loop, local, [this](std::string_view nonce, const IpAddress& from) {
    return Note(nonce, RouteOf(wire::Transport::kTcp, from)) ? kReceipt : std::string_view();
  });
  if (!tcp) return Fail(tcp.error());
  tcp_ = *tcp;
  const auto udp = io::ListenForDatagrams(
      loop, {local.address, port()}, [this](io::DatagramSocket& socket, std::string_view data, const Endpoint& from) {
        if (Note(Trim(data), RouteOf(wire::Transport::kUdp, from.address))) socket.Send(kReceipt, from);
      });
  if (!udp) return Fail(udp.error());
  udp_ = *udp;
  return {};
}

SightingPtr Witness::Expect() {
  const std::shared_ptr<Sighting> sighting(new Sighting{RandomHex(kNonceBytes)}, [this](const Sighting* ended) {
    expected_.erase(ended->nonce);
    delete ended;
  });
  expected_.emplace(sighting->nonce, sighting.get());
  return sighting;
}

void Witness::CatchUp() {
  tcp_->CatchUp();
  udp_->CatchUp();
}

bool Witness::Note(std::string_view nonce, Route route) {
  const auto found = expected_.find(nonce);
  if (found == expected_.end()) return false;
  found->second->routes.insert(route);
  return true;
}

}  // namespace proofbox::supervisor
