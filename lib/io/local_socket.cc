#include "lib/io/local_socket.h"

#include "lib/io/asio.h"

#include <boost/asio/local/stream_protocol.hpp>

namespace proofbox::io {
namespace {

using Local = asio::local::stream_protocol;

Local::endpoint EndpointOf(const std::string& name) { return {name.starts_with('/') ? name : '\0' + name}; }

// A Stream makes only calls that every kind of stream socket has.
StreamPtr AsStream(Loop& loop, Local::socket connected) {
  return std::make_shared<Stream>(loop,
                                  std::make_unique<Stream::Socket>(loop.context(), Tcp::v4(), connected.release()));
}

struct LocalListener : Listener, std::enable_shared_from_this<LocalListener> {
  LocalListener(Loop& on, std::function<void(StreamPtr)> handler)
      : loop(on), acceptor(on.context()), pause(on), on_stream(std::move(handler)) {}

  std::uint16_t port() const override { return 0; }

  void AcceptNext() {
    acceptor.async_accept([weak = weak_from_this()](ErrorCode error, Local::socket socket) {
      const auto self = weak.lock();
      if (!self) return;
      // Out of descriptors, most likely: trying again at once would spin.
      if (error) return self->pause.Start(250ms, [listener = self.get()] { listener->AcceptNext(); });
      self->AcceptNext();
      self->on_stream(AsStream(self->loop, std::move(socket)));
    });
  }

  Loop& loop;
  Local::acceptor acceptor;
  Timer pause;
  std::function<void(StreamPtr)> on_stream;
};

}  // namespace

Result<Descriptor> OpenLocalListener(const std::string& name) {
  Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const Local::endpoint local = EndpointOf(name);
  if (listener.get() < 0 || bind(listener.get(), local.data(), local.size()) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0)
    return Fail("cannot listen on ", name, ": ", LastSystemError());
  return listener;
}

Result<Descriptor> ConnectLocally(const std::string& name) {
  Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const Local::endpoint remote = EndpointOf(name);
  if (connection.get() < 0 || connect(connection.get(), remote.data(), remote.size()) != 0)
    return Fail("cannot connect to ", name, ": ", LastSystemError());
  return connection;
}

ListenerPtr AcceptFrom(Loop& loop, Descriptor listener, std::function<void(StreamPtr)> on_stream) {
  const auto accepting = std::make_shared<LocalListener>(loop, std::move(on_stream));
  accepting->acceptor.assign(Local(), listener.Release());
  accepting->AcceptNext();
  return accepting;
}

Result<ListenerPtr> ListenLocally(Loop& loop, const std::string& name, std::function<void(StreamPtr)> on_stream) {
  return OpenLocalListener(name).map(
      [&](Descriptor listener) { return AcceptFrom(loop, std::move(listener), std::move(on_stream)); });
}

Result<StreamPtr> DialLocally(Loop& loop, const std::string& name) {
  Local::socket socket(loop.context());
  ErrorCode error;
  socket.open(Local(), error);
  if (!error) socket.non_blocking(true, error);
  if (error) return Fail("cannot open a socket: ", error.message());
  // Asio's own connect would wait for room in the listener's queue.
  const Local::endpoint remote = EndpointOf(name);
  if (connect(socket.native_handle(), remote.data(), remote.size()) != 0)
    return Fail("cannot connect to @", name, ": ", LastSystemError());
  return AsStream(loop, std::move(socket));
}

Result<std::pair<StreamPtr, Descriptor>> OpenSocketPair(Loop& loop) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return Fail("cannot open a socket: ", LastSystemError());
  return std::pair(AsStream(loop, {loop.context(), Local(), ends[0]}), Descriptor(ends[1]));
}

}  // namespace proofbox::io
