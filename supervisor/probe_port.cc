#include "supervisor/probe_port.h"

#include "lib/io/line_listener.h"
#include "lib/wire/probes.h"

namespace proofbox::supervisor {

Result<> ProbePort::Listen(io::Loop& loop, const Endpoint& local, const OnNonce& on_nonce) {
  const auto tcp = io::ListenForLines(loop, local, [on_nonce](std::string_view nonce, const IpAddress& from) {
    return on_nonce(nonce, RouteOf(wire::Transport::kTcp, from)) ? wire::kReceipt : std::string_view();
  });
  if (!tcp) return Fail(tcp.error());
  tcp_ = *tcp;
  const auto udp =
      io::ListenForDatagrams(loop, {local.address, port()},
                             [on_nonce](io::DatagramSocket& socket, std::string_view data, const Endpoint& from) {
                               if (on_nonce(Trim(data), RouteOf(wire::Transport::kUdp, from.address)))
                                 socket.Send(wire::kReceipt, from);
                             });
  if (!udp) return Fail(udp.error());
  udp_ = *udp;
  return {};
}

void ProbePort::CatchUp() {
  tcp_->CatchUp();
  udp_->CatchUp();
}

}  // namespace proofbox::supervisor
