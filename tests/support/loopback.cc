#include "tests/support/loopback.h"

namespace proofbox {

void Collect(const std::shared_ptr<Peer>& peer) {
  peer->stream->ReadSome([peer](const Result<std::string_view>& data) {
    peer->ended = !data || data->empty();
    peer->failed = !data;
    if (peer->ended) return;
    peer->received += *data;
    Collect(peer);
  });
}

namespace {

void Echo(const io::StreamPtr& stream) {
  stream->ReadSome([stream](const Result<std::string_view>& data) {
    if (!data || data->empty()) return;
    stream->Write(*data);
    stream->WhenSent([stream] { Echo(stream); });
  });
}

}  // namespace

void LoopbackTest::RunUntil(const std::function<bool()>& done) {
  io::Timer timer(loop_);
  for (const Instant start = SteadyTime(); !done(); loop_.Run()) {
    if (Since(start) > 60s) throw std::runtime_error("the test is stuck");
    timer.Start(1ms, [this] { loop_.Stop(); });
  }
}

std::shared_ptr<Peer> LoopbackTest::Connect(std::uint16_t port) {
  auto peer = std::make_shared<Peer>();
  io::Dial(loop_, Local(port), 30s, [peer](const Result<io::StreamPtr>& stream) { peer->stream = stream.value(); });
  RunUntil([&] { return peer->stream != nullptr; });
  Collect(peer);
  return peer;
}

std::string LoopbackTest::Exchange(std::uint16_t port, const std::string& request) {
  const auto peer = Connect(port);
  peer->stream->Write(request);
  RunUntil([&] { return peer->ended; });
  return peer->received;
}

io::ListenerPtr LoopbackTest::StartEchoServer() { return io::Listen(loop_, Local(), Echo).value(); }

}  // namespace proofbox
