// HTTP/2 frames from a client and from a server, with each request passed on from the one to the other.

#include "lib/net/http2.h"

#include <sys/socket.h>

#include <array>
#include <csignal>

#include "fuzz/fuzz.h"
#include "lib/base/system.h"
#include "lib/io/asio.h"

namespace proofbox {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kPreface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", kSettings = "\0\0\0\4\0\0\0\0\0"sv;

// A connection, and its far end.
std::pair<io::StreamPtr, Descriptor> NewConnection(io::Loop& loop) {
  std::array<int, 2> ends{};
  Require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
  auto socket = std::make_unique<io::Stream::Socket>(loop.context());
  socket->assign(io::Tcp::v4(), ends[0]);
  return {std::make_shared<io::Stream>(loop, std::move(socket)), Descriptor(ends[1])};
}

// A head must give HTTP/1 the lines that were read, and no others.
void CheckHead(const net::HttpHead& head) {
  std::string written;
  head.AppendTo(written);
  Require(Split(written, '\n').size() == head.headers.size() + 3 && head.target.find(' ') == std::string::npos);
}

using WeakStream = std::weak_ptr<net::HttpStream>;

void Pump(const WeakStream& from, const WeakStream& to) {
  from.lock()->Read([from, to](net::HttpStream::Received& part) {
    const net::HttpStreamPtr next = to.lock();
    if (!part) return next->Interrupt(part.error());
    if (part->head) CheckHead(*part->head);
    next->Write(std::move(*part));
    next->WhenSent([from, to] { Pump(from, to); });
  });
}

}  // namespace
}  // namespace proofbox

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace proofbox;
  std::signal(SIGPIPE, SIG_IGN);
  const std::string_view bytes = AsText(data, size);
  const std::size_t divide = std::min(bytes.find("||"), size);
  io::Loop loop;
  auto [from_client, client] = NewConnection(loop);
  auto [to_server, server] = NewConnection(loop);
  const net::Http2ConnectionPtr upstream = net::ConnectHttp2(to_server, true);
  std::vector<net::HttpStreamPtr> streams;
  net::ServeHttp2(from_client, {[&](const net::HttpStreamPtr& asking, net::HttpHead head, bool has_body) {
                    CheckHead(head);
                    const net::HttpStreamPtr asked = upstream->OpenStream();
                    streams.insert(streams.end(), {asking, asked});
                    asked->Write({.head = std::move(head), .last = !has_body});
                    Pump(asking, asked);
                    Pump(asked, asking);
                  }});
  const auto send = [&loop](const Descriptor& end, const std::string& frames) {
    std::ignore = WriteAll(end.get(), frames);
    loop.context().restart();
    loop.context().poll();
  };
  send(client, Cat(kPreface, kSettings, bytes.substr(0, divide)));
  send(server, Cat(kSettings, bytes.substr(std::min(divide + 2, size))));
  from_client->Close();
  to_server->Close();
  send(client, "");
  return 0;
}
