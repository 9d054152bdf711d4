#include "lib/io/listener.h"

#include "lib/base/log.h"
#include "lib/io/asio.h"
#include "lib/io/quota.h"

#include <linux/sock_diag.h>

#include <array>
#include <boost/asio/ip/udp.hpp>

namespace proofbox::io {
namespace {

using Udp = asio::ip::udp;

struct TcpListener : Listener, std::enable_shared_from_this<TcpListener> {
  TcpListener(Loop& on, std::function<void(StreamPtr)> handler)
      : loop(on), acceptor(on.context()), pause(on), on_stream(std::move(handler)) {}

  std::uint16_t port() const override { return acceptor.local_endpoint().port(); }

  void AcceptNext() {
    acceptor.async_accept([weak = weak_from_this()](ErrorCode error, Tcp::socket socket) {
      if (const auto self = weak.lock()) self->Accepted(error, std::move(socket));
    });
  }

  void Accepted(ErrorCode error, Tcp::socket socket) {
    if (error) {  // out of descriptors, most likely: trying again at once would spin
      log::Warning("cannot accept a connection", {{"error", error.message()}});
      return pause.Start(250ms, [this] { AcceptNext(); });
    }
    AcceptNext();
    auto accepted = std::make_unique<Stream::Socket>(loop.context());
    static_cast<Tcp::socket&>(*accepted) = std::move(socket);
    on_stream(std::make_shared<Stream>(loop, std::move(accepted)));
  }

  Loop& loop;
  Tcp::acceptor acceptor;
  Timer pause;
  std::function<void(StreamPtr)> on_stream;
};

struct UdpSocket : DatagramSocket, std::enable_shared_from_this<UdpSocket> {
  UdpSocket(Loop& loop, DatagramHandler handler) : socket(loop.context()), on_datagram(std::move(handler)) {}

  std::uint16_t port() const override { return socket.local_endpoint().port(); }

  std::error_code Send(std::string_view data, const Endpoint& to) override {
    ErrorCode error;
    const asio::ip::address address = dual_stack ? asio::ip::address_v6(to.address.bytes) : ToAsio(to.address);
    socket.send_to(asio::buffer(data.data(), data.size()), {address, to.port}, 0, error);
    return {error.value(), std::generic_category()};
  }

  void Await() {
    socket.async_wait(Udp::socket::wait_read, [weak = weak_from_this()](ErrorCode) {
      ReceiveWaiting(weak);
      if (const auto self = weak.lock()) self->Await();
    });
  }

  void CatchUp() override { ReceiveWaiting(weak_from_this()); }

  std::uint64_t Overruns() override {
    std::array<std::uint32_t, SK_MEMINFO_VARS> memory{};  // stays zero where the kernel keeps no count
    socklen_t size = sizeof memory;
    getsockopt(socket.native_handle(), SOL_SOCKET, SO_MEMINFO, memory.data(), &size);
    return full_turns + memory[SK_MEMINFO_DROPS];
  }

  // A handler may drop the socket.
  static void ReceiveWaiting(const std::weak_ptr<UdpSocket>& weak) {
    for (int taken = 0; taken < kMostInOneTurn; ++taken) {
      if (const auto self = weak.lock(); !self || !self->Receive()) return;
    }
    if (const auto self = weak.lock()) ++self->full_turns;
  }

  bool Receive() {
    std::array<char, 1500> buffer;
    Udp::endpoint sender;
    ErrorCode error;
    const std::size_t size = socket.receive_from(asio::buffer(buffer), sender, 0, error);
    if (!error) on_datagram(*this, {buffer.data(), size}, {FromAsio(sender.address()), sender.port()});
    return !error;
  }

  bool dual_stack = false;
  std::uint64_t full_turns = 0;
  Udp::socket socket;
  DatagramHandler on_datagram;
};

}  // namespace

Result<ListenerPtr> Listen(Loop& loop, const Endpoint& local, std::function<void(StreamPtr)> on_stream) {
  const auto listener = std::make_shared<TcpListener>(loop, std::move(on_stream));
  if (const auto listening = BindAndListen(listener->acceptor, local); !listening) return Fail(listening.error());
  listener->AcceptNext();
  return listener;
}

Result<ListenerPtr> ListenFairly(Loop& loop, const Endpoint& local, std::function<void(StreamPtr)> on_stream) {
  return Listen(loop, local, [quota = Quota(), on_stream = std::move(on_stream)](StreamPtr stream) mutable {
    auto share = quota.Take(stream->peer().address.ToString(), kMostFromOneAddress);
    if (!share) return;
    stream->Hold(std::move(share));
    on_stream(std::move(stream));
  });
}

Result<DatagramSocketPtr> ListenForDatagrams(Loop& loop, const Endpoint& local, DatagramHandler on_datagram,
                                             bool share_port) {
  const auto listener = std::make_shared<UdpSocket>(loop, std::move(on_datagram));
  if (const auto bound = Bind(listener->socket, local, share_port); !bound) return Fail(bound.error());
  listener->socket.non_blocking(true);
  listener->dual_stack = listener->socket.local_endpoint().address().is_v6();
  listener->Await();
  return listener;
}

}  // namespace proofbox::io
