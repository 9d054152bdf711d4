#include "supervisor/witness.h"

#include "lib/base/crypto.h"
#include "lib/wire/probes.h"

namespace proofbox::supervisor {
namespace {

constexpr std::string_view kReceipt = "seen\n";
constexpr std::size_t kNonceBytes = 16;

}  // namespace

Result<> Witness::Listen(io::Loop& loop, const Endpoint& local) {
  const auto tcp = io::ListenFairly(loop, local, [this](const io::StreamPtr& stream) {
    stream->CloseAfter(3s);
    stream->ReadUntil("\n", 2 * kNonceBytes, [this, stream](const Result<std::string>& nonce) {
      if (nonce && Note(*nonce, RouteOf(wire::Transport::kTcp, stream->peer().address))) stream->Write(kReceipt);
    });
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
  const std::string nonce = RandomHex(kNonceBytes);
  const auto entry = expected_.emplace(nonce, Sighting{nonce}).first;
  return {&entry->second, [this, entry](const Sighting*) { expected_.erase(entry); }};
}

bool Witness::Note(std::string_view nonce, Route route) {
  const auto found = expected_.find(nonce);
  if (found == expected_.end()) return false;
  found->second.routes.insert(route);
  return true;
}

}  // namespace proofbox::supervisor
