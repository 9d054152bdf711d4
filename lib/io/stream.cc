#include "lib/io/stream.h"

#include <linux/sock_diag.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <array>

#include "lib/io/asio.h"

namespace proofbox::io {
namespace {

// Large reads double a relay's speed under gVisor, where each system call is dear. What is read may have to wait for
// a slow peer, though, so they stop while many streams have a backlog.
constexpr std::size_t kLargeRead = 1 << 20, kSmallRead = 1 << 16;
constexpr int kMostLargeBacklogs = 8;
thread_local int backlogged_streams = 0;

constexpr std::size_t kLargestDeferredWrite = 8 << 10;
constexpr const char* kCodecFailed = "the connection's protocol has failed";
constexpr int kSmallKernelBuffer = 128 << 10;
constexpr Duration kLongestWaitToReset = 10s;

// Small writes go out at once, the kernel queues little for a slow peer, and a peer that vanished is noticed within a
// minute. None of it is essential.
void Tune(int fd) {
  const auto set = [fd](int level, int option, int value) { setsockopt(fd, level, option, &value, sizeof value); };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(IPPROTO_TCP, TCP_NOTSENT_LOWAT, kSmallKernelBuffer);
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

void Stream::ReadSome(Reader done) {
  if (const auto pending = reader_.lock(); pending && *pending) {
    *pending = std::move(done);
    return;
  }
  auto reader = std::make_shared<Reader>(std::move(done));
  reader_ = reader;
  Await(std::move(reader));
}

// Waiting first lets every idle stream of a thread share one buffer.
void Stream::Await(std::shared_ptr<Reader> reader) {
  auto deliver = [self = shared_from_this(), reader = std::move(reader)](ErrorCode = {}) mutable {
    self->Deliver(std::move(reader));
  };
  const bool known = !unread_.empty() || closed() || peer_finished_;
  known ? loop_.Post(std::move(deliver)) : socket_->async_wait(Tcp::socket::wait_read, std::move(deliver));
}

void Stream::Deliver(std::shared_ptr<Reader> reader) {
  // On the heap and not cleared, so that only what is used becomes resident.
  thread_local const std::unique_ptr<std::array<char, kLargeRead>> kWire(new std::array<char, kLargeRead>);
  thread_local std::string plain;
  const auto give = [&reader](const Result<std::string_view>& data) { std::exchange(*reader, {})(data); };
  if (closed()) return give(Fail(closed_because_));
  if (!unread_.empty() || peer_finished_) return give(std::string_view(std::exchange(unread_, {})));

  ErrorCode error;
  const std::size_t most = backlogged_streams < kMostLargeBacklogs ? kLargeRead : kSmallRead;
  const std::string_view data(kWire->data(), socket_->read_some(asio::buffer(*kWire, most), error));
  if (error == asio::error::would_block) return Await(std::move(reader));
  // A failed write has taken the error that this read would have had.
  if (error && !send_error_.empty()) return give(Fail(send_error_));
  if (error && error != asio::error::eof) return give(Fail(error.message()));
  CountRead(data.size());
  peer_finished_ = data.empty();
  peer_cut_short_ = peer_finished_ && codec_;
  if (!codec_ || peer_finished_) return give(data);

  plain.clear();
  if (const auto decoded = Decode(data, plain); !decoded) return give(Fail(decoded.error()));
  plain.empty() ? Await(std::move(reader)) : give(std::string_view(plain));
}

void Stream::CountRead(std::size_t bytes) {
  bytes_read_ += bytes;
  if (!may_grow_ || bytes_read_ < ask_to_grow_at_ || std::exchange(may_grow_, {})()) return;
  ErrorCode ignored;
  socket_->set_option(asio::socket_base::receive_buffer_size(kSmallKernelBuffer), ignored);
}

void Stream::AskBeforeGrowing(std::function<bool()> may_grow) {
  may_grow_ = std::move(may_grow);
  ask_to_grow_at_ = bytes_read_ + kSmallTransfer;
}

std::size_t Stream::buffered() const {
  std::array<std::uint32_t, SK_MEMINFO_VARS> memory{};  // stays zero where the kernel keeps no count
  socklen_t size = sizeof memory;
  getsockopt(socket_->native_handle(), SOL_SOCKET, SO_MEMINFO, memory.data(), &size);
  return unread_.size() + unsent_.size() + memory[SK_MEMINFO_RMEM_ALLOC] + memory[SK_MEMINFO_WMEM_QUEUED];
}

Result<> Stream::Decode(std::string_view wire, std::string& plain) {
  std::string reply;
  const auto more = codec_->Decode(wire, plain, reply);
  Send(reply);
  return more.map([this](bool follows) { peer_finished_ = !follows; });
}

Result<> Stream::SetCodec(std::unique_ptr<Codec> codec) {
  codec_ = std::move(codec);
  return Decode(std::exchange(unread_, {}), unread_);
}

void Stream::ReadUntil(std::string delimiter, std::size_t limit, std::function<void(Result<std::string>)> done) {
  struct Search {
    StreamPtr stream;
    std::string delimiter;
    std::size_t limit;
    std::function<void(Result<std::string>)> done;
    std::string seen;

    void operator()(const Result<std::string_view>& data) {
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
  if (error && error != asio::error::would_block) send_error_ = error.message();
  bytes_written_ += count;
  return count;
}

void Stream::Write(std::string_view data) {
  if (!codec_) return Send(data);
  thread_local std::string wire;
  wire.clear();
  codec_->Encode(data, wire) ? Send(wire) : Close(kCodecFailed);
}

void Stream::Send(std::string_view data) {
  if (data.empty() || finished_ || !writable()) return;
  if (!unsent_.empty()) {
    if (unsent_from_ > unsent()) unsent_.erase(0, std::exchange(unsent_from_, 0));
    unsent_ += data;
    return;
  }
  data.remove_prefix(SendNow(data));
  if (data.empty() || !writable()) return;
  unsent_ = data;
  AwaitRoom();
}

void Stream::WriteSoon(std::string_view data) {
  if (data.empty() || data.size() > kLargestDeferredWrite || !unsent_.empty() || finished_ || !writable())
    return Write(data);
  if (!codec_) {
    unsent_ = data;
  } else if (!codec_->Encode(data, unsent_)) {
    Close(kCodecFailed);
  }
  loop_.Post([self = shared_from_this()] { self->SendRest(); });
}

void Stream::AwaitRoom() {
  ++backlogged_streams;
  socket_->async_wait(Tcp::socket::wait_write, [self = shared_from_this()](ErrorCode) {
    --backlogged_streams;
    self->SendRest();
  });
}

void Stream::SendRest() {
  if (writable()) unsent_from_ += SendNow(std::string_view(unsent_).substr(unsent_from_));
  if (writable() && unsent() > 0) return AwaitRoom();
  std::string().swap(unsent_);
  unsent_from_ = 0;
  if (finished_) CutShort();  // any ending of the codec's was among what has been sent
  if (when_sent_) std::exchange(when_sent_, {})();
}

void Stream::WhenSent(Callback callback) {
  if (unsent_.empty()) return callback();
  when_sent_ = std::move(callback);
}

void Stream::ShutdownSend() {
  if (std::string wire; codec_ && !finished_ && !resetting_) {
    codec_->End(wire);
    Send(wire);
  }
  CutShort();
}

void Stream::CutShort() {
  finished_ = true;
  if (!unsent_.empty() || resetting_) return;
  ErrorCode ignored;  // the peer may have gone first
  if (std::exchange(reset_on_close_, false)) socket_->set_option(asio::socket_base::linger(false, 0), ignored);
  socket_->shutdown(Tcp::socket::shutdown_send, ignored);
}

void Stream::ResetUnlessFinished() {
  // Not through Asio, which would undo it when the socket is destroyed.
  const linger at_once{1, 0};
  if (!std::exchange(reset_on_close_, true))
    setsockopt(socket_->native_handle(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

void Stream::ResetWhenDelivered() {
  if (std::exchange(resetting_, true)) return;
  ResetUnlessFinished();
  CloseWhenDelivered(SteadyTime() + kLongestWaitToReset);
}

// No event says that the peer has acknowledged everything, so this looks now and then.
void Stream::CloseWhenDelivered(Instant at_latest) {
  int unacknowledged = 0;
  ioctl(socket_->native_handle(), SIOCOUTQ, &unacknowledged);
  if (!writable() || (unacknowledged == 0 && unsent_.empty()) || SteadyTime() >= at_latest) return Close();
  deadline_.Start(20ms, [self = shared_from_this(), at_latest] { self->CloseWhenDelivered(at_latest); });
}

void Stream::Finish() {
  if (resetting_) return;
  CloseAfter(2s);
  when_sent_ = {};
  ShutdownSend();
  DiscardToEnd();
}

void Stream::DiscardToEnd() {
  ReadSome([self = shared_from_this()](const Result<std::string_view>& data) {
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

void Dial(Loop& loop, const Endpoint& remote, Duration timeout, std::function<void(Result<StreamPtr>)> done) {
  Dial(loop, std::make_unique<Stream::Socket>(loop.context()), remote, timeout, std::move(done));
}

void Dial(Loop& loop, std::unique_ptr<Stream::Socket> socket, const Endpoint& remote, Duration timeout,
          std::function<void(Result<StreamPtr>)> done) {
  struct Attempt {
    Attempt(Loop& on, std::unique_ptr<Stream::Socket> from) : socket(std::move(from)), timer(on) {}
    std::unique_ptr<Stream::Socket> socket;
    Timer timer;
  };
  const Tcp::endpoint target =
      socket->is_open() ? RemoteFor(*socket, remote) : Tcp::endpoint(ToAsio(remote.address), remote.port);
  auto attempt = std::make_shared<Attempt>(loop, std::move(socket));
  attempt->timer.Start(timeout, [&dialling = attempt->socket] { dialling.reset(); });
  attempt->socket->async_connect(target, [&loop, attempt, timeout, done = std::move(done)](ErrorCode error) {
    attempt->timer.Cancel();
    if (!attempt->socket) return done(Fail(kNoAnswer, " in ", timeout.count(), " ms"));
    if (error) return done(Fail(error.message()));
    done(std::make_shared<Stream>(loop, std::move(attempt->socket)));
  });
}

}  // namespace proofbox::io
