#include "lib/io/stream.h"

#include <netinet/tcp.h>

#include <array>

#include "lib/io/asio.h"

namespace proofbox::io {
namespace {

// Small writes go out at once, and a peer that vanished is noticed within a minute. None of it is essential.
void Tune(int fd) {
  const auto set = [fd](int level, int option, int value) { setsockopt(fd, level, option, &value, sizeof value); };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

}  // namespace

Stream::Stream(Loop& loop, std::unique_ptr<Socket> connected)
    : loop_(loop), socket_(std::move(connected)), deadline_(loop) {
  ErrorCode ignored;  // a connection that is already gone fails its first read
  socket_->non_blocking(true, ignored);
  const auto remote = socket_->remote_endpoint(ignored);
  peer_ = {FromAsio(remote.address()), remote.port()};
  Tune(socket_->native_handle());
}

Stream::~Stream() = default;

void Stream::ReadSome(std::function<void(Result<std::string_view>)> done) {
  if (!unread_.empty() || closed()) {
    loop_.Post([self = shared_from_this(), done = std::move(done)] {
      if (self->closed()) return done(Fail(self->closed_because_));
      done(std::string_view(std::exchange(self->unread_, {})));
    });
    return;
  }
  // Waiting first lets every idle stream of a thread share one buffer.
  socket_->async_wait(Tcp::socket::wait_read,
                      [self = shared_from_this(), done = std::move(done)](ErrorCode error) mutable {
                        thread_local std::array<char, 65536> buffer;
                        if (self->closed()) return done(Fail(self->closed_because_));
                        const std::size_t count = error ? 0 : self->socket_->read_some(asio::buffer(buffer), error);
                        if (error == asio::error::would_block) return self->ReadSome(std::move(done));
                        if (error && error != asio::error::eof) return done(Fail(error.message()));
                        done(std::string_view(buffer.data(), count));
                      });
}

void Stream::ReadUntil(std::string delimiter, std::size_t limit, std::function<void(Result<std::string>)> done) {
  struct Search {
    StreamPtr stream;
    std::string delimiter;
    std::size_t limit;
    std::function<void(Result<std::string>)> done;
    std::string seen;

    void operator()(Result<std::string_view> data) {
      if (!data) return done(Fail(data.error()));
      if (data->empty()) return done(Fail("the peer closed the connection"));
      const std::size_t from = seen.size() - std::min(seen.size(), delimiter.size());
      const std::size_t end = seen.append(*data).find(delimiter, from);
      if (std::min(end, seen.size()) > limit) return done(Fail("it is longer than ", limit, " bytes"));
      if (end == std::string::npos) return StreamPtr(stream)->ReadSome(std::move(*this));
      stream->unread_ = seen.substr(end + delimiter.size());
      seen.resize(end);
      done(std::move(seen));
    }
  };
  ReadSome(Search{shared_from_this(), std::move(delimiter), limit, std::move(done)});
}

std::size_t Stream::SendNow(std::string_view data) {
  ErrorCode error;
  const std::size_t count = socket_->write_some(asio::buffer(data.data(), data.size()), error);
  if (error && error != asio::error::would_block) Close(error.message());
  return count;
}

void Stream::Write(std::string_view data) {
  if (closed()) return;
  if (!unsent_.empty()) {
    unsent_ += data;
    return;
  }
  data.remove_prefix(SendNow(data));
  if (data.empty() || closed()) return;
  unsent_ = data;
  SendRest();
}

void Stream::SendRest() {
  socket_->async_wait(Tcp::socket::wait_write, [self = shared_from_this()](ErrorCode) {
    if (!self->closed()) self->unsent_.erase(0, self->SendNow(self->unsent_));
    if (!self->closed() && !self->unsent_.empty()) return self->SendRest();
    std::string().swap(self->unsent_);
    if (self->when_sent_) std::exchange(self->when_sent_, {})();
  });
}

void Stream::WhenSent(Callback callback) {
  if (unsent_.empty()) return callback();
  when_sent_ = std::move(callback);
}

void Stream::ShutdownSend() {
  ErrorCode ignored;  // the peer may have gone first
  socket_->shutdown(Tcp::socket::shutdown_send, ignored);
}

void Stream::Finish() {
  CloseAfter(2s);
  WhenSent([self = shared_from_this()] {
    self->ShutdownSend();
    self->DiscardToEnd();
  });
}

void Stream::DiscardToEnd() {
  ReadSome([self = shared_from_this()](Result<std::string_view> data) {
    if (data && !data->empty()) self->DiscardToEnd();
  });
}

void Stream::Close(std::string_view why) {
  if (closed()) return;
  closed_because_ = why;
  ErrorCode ignored;
  socket_->close(ignored);
}

void Stream::CloseAfter(Duration deadline) {
  deadline_.Start(deadline, [this] { Close("the peer took too long"); });
}

std::unique_ptr<Stream::Socket> Stream::Release() {
  closed_because_ = "the connection was handed over";
  return std::exchange(socket_, std::make_unique<Socket>(loop_.context()));
}

void Dial(Loop& loop, const Endpoint& remote, Duration timeout, std::function<void(Result<StreamPtr>)> done) {
  struct Attempt {
    explicit Attempt(Loop& on) : socket(std::make_unique<Stream::Socket>(on.context())), timer(on) {}
    std::unique_ptr<Stream::Socket> socket;
    Timer timer;
  };
  auto attempt = std::make_shared<Attempt>(loop);
  attempt->timer.Start(timeout, [&socket = attempt->socket] { socket.reset(); });
  attempt->socket->async_connect({ToAsio(remote.address), remote.port},
                                 [&loop, attempt, timeout, done = std::move(done)](ErrorCode error) {
                                   attempt->timer.Cancel();
                                   if (!attempt->socket) return done(Fail("no answer in ", timeout.count(), " ms"));
                                   if (error) return done(Fail(error.message()));
                                   done(std::make_shared<Stream>(loop, std::move(attempt->socket)));
                                 });
}

}  // namespace proofbox::io
