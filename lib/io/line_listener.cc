#include "lib/io/line_listener.h"

#include <netinet/tcp.h>

#include <array>
#include <tuple>

#include "lib/base/log.h"
#include "lib/base/system.h"
#include "lib/io/asio.h"
#include "lib/io/quota.h"

namespace proofbox::io {
namespace {

constexpr std::size_t kLongestLine = 128;
constexpr int kSecondsForLine = 3;

class LineListener : public BriefListener, public std::enable_shared_from_this<LineListener> {
 public:
  LineListener(Loop& loop, LineHandler on_line)
      : loop_(loop), acceptor_(loop.context()), pause_(loop), on_line_(std::move(on_line)) {}

  std::uint16_t port() const override { return acceptor_.local_endpoint().port(); }

  Result<> Start(const Endpoint& local) {
    if (auto listening = BindAndListen(acceptor_, local); !listening) return listening;
    acceptor_.non_blocking(true);
    protocol_ = acceptor_.local_endpoint().protocol();
    // The kernel then holds a connection back until its line has come. It is only a saving.
    setsockopt(acceptor_.native_handle(), IPPROTO_TCP, TCP_DEFER_ACCEPT, &kSecondsForLine, sizeof kSecondsForLine);
    Await();
    return {};
  }

  void CatchUp() override { std::ignore = AcceptWaiting(); }  // the loop meets any error in its turn

  std::uint64_t Overruns() override { return unfinished_turns_; }

 private:
  void Await() {
    acceptor_.async_wait(Tcp::acceptor::wait_read, [weak = weak_from_this()](ErrorCode) {
      if (const auto self = weak.lock()) self->TakeTurn();
    });
  }

  void TakeTurn() {
    const auto accepted = AcceptWaiting();
    if (accepted) return Await();
    log::Warning("cannot accept a connection", {{"error", accepted.error()}});
    pause_.Start(250ms, [this] { Await(); });  // out of descriptors, most likely: trying again at once would spin
  }

  Result<> AcceptWaiting() {
    for (int taken = 0; taken < kMostInOneTurn; ++taken) {
      Tcp::endpoint peer;
      socklen_t size = peer.capacity();
      Descriptor client(accept4(acceptor_.native_handle(), peer.data(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (client.get() >= 0) {
        Serve(client, FromAsio(peer.address()));
      } else if (errno == EAGAIN) {
        return {};
      } else if (errno != ECONNABORTED) {
        ++unfinished_turns_;
        return Fail(LastSystemError());
      }
    }
    ++unfinished_turns_;
    return {};
  }

  void Serve(const Descriptor& client, const IpAddress& from) {
    std::array<char, kLongestLine> buffer{};
    const ssize_t count = recv(client.get(), buffer.data(), buffer.size(), 0);
    const std::string_view data(buffer.data(), std::max<ssize_t>(count, 0));
    if (const auto end = data.find('\n'); end != std::string_view::npos) {
      const std::string_view answer = on_line_(data.substr(0, end), from);
      send(client.get(), answer.data(), answer.size(), MSG_NOSIGNAL | MSG_MORE);  // in one packet with the close
    } else if (count > 0 || (count < 0 && errno == EAGAIN)) {
      AwaitRest(client, from, data);
    }
  }

  void AwaitRest(const Descriptor& client, const IpAddress& from, std::string_view begun) {
    auto share = quota_.Take(from.ToString(), kMostFromOneAddress);
    if (!share) return;
    auto socket = std::make_unique<Stream::Socket>(loop_.context());
    ErrorCode error;
    socket->assign(protocol_, fcntl(client.get(), F_DUPFD_CLOEXEC, 0), error);
    if (error) return;
    const auto stream = std::make_shared<Stream>(loop_, std::move(socket));
    stream->Hold(std::move(share));
    stream->CloseAfter(std::chrono::seconds(kSecondsForLine));
    stream->Unread(begun);
    stream->ReadUntil("\n", kLongestLine, [weak = weak_from_this(), stream, from](const Result<std::string>& line) {
      if (const auto self = weak.lock(); self && line) stream->Write(self->on_line_(*line, from));
    });
  }

  Loop& loop_;
  Tcp::acceptor acceptor_;
  Tcp protocol_ = Tcp::v4();
  Timer pause_;
  Quota quota_;
  std::uint64_t unfinished_turns_ = 0;
  const LineHandler on_line_;
};

}  // namespace

Result<BriefListenerPtr> ListenForLines(Loop& loop, const Endpoint& local, LineHandler on_line) {
  const auto listener = std::make_shared<LineListener>(loop, std::move(on_line));
  return listener->Start(local).map([&listener] { return BriefListenerPtr(listener); });
}

}  // namespace proofbox::io
