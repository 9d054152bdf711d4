#pragma once

#include <vector>

#include "lib/io/listener.h"

namespace proofbox::io {

// Sockets that are opened and bound ahead of need. Whoever shares a network namespace can take every free port, but
// not these. With a size of zero it only opens sockets as they are asked for.
class SocketReserve {
 public:
  struct Ports {
    std::uint16_t first, count;
  };

  // The TCP sockets take their ports from `ports` while any of those is free. A port that the kernel picked could be
  // the very one that this program, or its neighbour, is about to listen on.
  explicit SocketReserve(Loop& loop, std::size_t tcp_sockets = 0, Ports ports = {});
  ~SocketReserve();

  // Bound, of both families, and not connected. Closing it resets the connection, which frees its port at once.
  Result<std::unique_ptr<Stream::Socket>> TakeTcp();

  // io::Dial, from such a socket.
  void Dial(const Endpoint& remote, Duration timeout, std::function<void(Result<StreamPtr>)> done);

  // On a new port if there is one, so that its datagrams start new flows. Otherwise it is the last one again.
  Result<DatagramSocketPtr> TakeUdp(DatagramHandler on_datagram);

  // Call it straight after closing what was taken, before anyone else can have those ports.
  void Refill();

  Loop& loop() const { return loop_; }

 private:
  Result<std::unique_ptr<Stream::Socket>> OpenTcp();

  Loop& loop_;
  const std::size_t size_;
  const Ports ports_;
  unsigned ports_tried_ = 0;
  std::vector<std::unique_ptr<Stream::Socket>> tcp_;
  DatagramSocketPtr udp_;
  std::shared_ptr<DatagramHandler> udp_handler_;
};

}  // namespace proofbox::io
