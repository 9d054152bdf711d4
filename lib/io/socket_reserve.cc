#include "lib/io/socket_reserve.h"

#include <tuple>

#include "lib/io/asio.h"

namespace proofbox::io {

SocketReserve::SocketReserve(Loop& loop, std::size_t tcp_sockets, Ports ports)
    : loop_(loop), size_(tcp_sockets), ports_(ports) {
  Refill();
  if (size_ > 0) std::ignore = TakeUdp([](auto&&...) {});
}

SocketReserve::~SocketReserve() = default;

Result<std::unique_ptr<Stream::Socket>> SocketReserve::OpenTcp() {
  auto socket = std::make_unique<Stream::Socket>(loop_.context());
  ErrorCode error;
  const asio::ip::address any = OpenForAnyAddress(*socket, error);
  if (error) return Fail("cannot open a socket: ", error.message());
  // The last try leaves the choice to the kernel.
  for (int left = ports_.count; left >= 0; --left) {
    const auto port = static_cast<std::uint16_t>(left == 0 ? 0 : ports_.first + ports_tried_++ % ports_.count);
    if (!socket->bind({any, port}, error)) break;
  }
  if (error) return Fail("cannot bind a socket: ", error.message());
  socket->non_blocking(true);
  socket->set_option(asio::socket_base::linger(true, 0));
  return socket;
}

void SocketReserve::Refill() {
  while (tcp_.size() < size_) {
    auto socket = OpenTcp();
    if (!socket) return;
    tcp_.push_back(std::move(*socket));
  }
}

Result<std::unique_ptr<Stream::Socket>> SocketReserve::TakeTcp() {
  if (tcp_.empty()) return OpenTcp();
  // The oldest, so that a port rests before it is used again.
  auto socket = std::move(tcp_.front());
  tcp_.erase(tcp_.begin());
  return socket;
}

void SocketReserve::Dial(const Endpoint& remote, Duration timeout, std::function<void(Result<StreamPtr>)> done) {
  Refill();
  auto socket = TakeTcp();
  if (!socket) return loop_.Post([done = std::move(done), why = socket.error()] { done(Fail(why)); });
  io::Dial(loop_, std::move(*socket), remote, timeout, std::move(done));
}

Result<DatagramSocketPtr> SocketReserve::TakeUdp(DatagramHandler on_datagram) {
  const auto handler = std::make_shared<DatagramHandler>();
  auto fresh =
      ListenForDatagrams(loop_, {}, [handler](DatagramSocket& socket, std::string_view data, const Endpoint& from) {
        (*handler)(socket, data, from);
      });
  if (!fresh && !udp_) return fresh;
  if (fresh) std::tie(udp_, udp_handler_) = std::pair(*fresh, handler);
  *udp_handler_ = std::move(on_datagram);
  return udp_;
}

}  // namespace proofbox::io
