#include "guard/gate.h"

#include "guard/egress/relay.h"
#include "lib/wire/keys.h"
#include "tests/support/loopback.h"
#include "tests/support/text.h"

namespace proofbox::guard {
namespace {

constexpr const char* kProbe = "GET /released/pod HTTP/1.1\r\n\r\n";

class GateTest : public LoopbackTest {
 protected:
  io::ListenerPtr Serve(Gate& gate) {
    return io::Listen(loop_, Local(), [&gate](const io::StreamPtr& probe) { gate.Serve(probe); }).value();
  }
};

TEST_F(GateTest, FailsProbesUntilItIsOpened) {
  Gate gate(loop_, "pod", 1ms);
  const auto server = Serve(gate);
  EXPECT_TRUE(Contains(Exchange(server->port(), kProbe), "HTTP/1.1 503 "));
  gate.Open();
  EXPECT_TRUE(Contains(Exchange(server->port(), kProbe), "HTTP/1.1 200 "));
}

TEST_F(GateTest, AWaitingProbeSucceedsWhenItOpensAndAnotherPodsNever) {
  Gate gate(loop_, "pod", 1h);
  const auto server = Serve(gate);
  const auto waiting = Connect(server->port());
  waiting->stream->Write(kProbe);
  EXPECT_TRUE(Contains(Exchange(server->port(), "GET /released/pod2 HTTP/1.1\r\n\r\n"), "HTTP/1.1 404 "));
  EXPECT_EQ(waiting->received, "");
  gate.Open();
  RunUntil([&] { return waiting->ended; });
  EXPECT_TRUE(Contains(waiting->received, "HTTP/1.1 200 "));
  EXPECT_TRUE(Contains(Exchange(server->port(), "GET /released/pod2 HTTP/1.1\r\n\r\n"), "HTTP/1.1 404 "));
}

using RelayTest = LoopbackTest;

std::string Preamble(std::int64_t sequence = 0) { return wire::RelayPreamble("key", "me", sequence) + "\n"; }

TEST_F(RelayTest, SaysSoWhenTheSupervisorIsGone) {
  const Endpoint gone = Local(StartEchoServer()->port());
  Relay relay(loop_, gone, "me", "key");
  relay.Open();
  const auto server = io::Listen(loop_, Local(), [&](const io::StreamPtr& client) { relay.Serve(client); }).value();
  EXPECT_TRUE(Contains(Exchange(server->port(), "CONNECT a:443 HTTP/1.1\r\n\r\n"), "cannot reach the supervisor"));
}

TEST_F(RelayTest, RefusesConnectionsPastItsLimit) {
  const auto supervisor = StartEchoServer();
  Relay relay(loop_, Local(supervisor->port()), "me", "key");
  relay.Open();
  relay.SetLimit(1);
  const auto server = io::Listen(loop_, Local(), [&](const io::StreamPtr& client) { relay.Serve(client); }).value();
  const auto first = Connect(server->port());
  RunUntil([&] { return first->received == Preamble(); });
  EXPECT_TRUE(Contains(Exchange(server->port(), "a"), "HTTP/1.1 429 "));
  first->stream->ShutdownSend();
  RunUntil([&] { return first->ended; });
  const auto next = Connect(server->port());
  RunUntil([&] { return next->received == Preamble(); });
}

TEST_F(RelayTest, RelaysOnlyBetweenAReleaseAndACutOff) {
  const auto supervisor = StartEchoServer();
  Relay relay(loop_, Local(supervisor->port()), "me", "key");
  const auto server = io::Listen(loop_, Local(), [&](const io::StreamPtr& client) { relay.Serve(client); }).value();
  EXPECT_TRUE(Contains(Exchange(server->port(), "a"), "being verified"));
  relay.Open();
  const auto client = Connect(server->port());
  RunUntil([&] { return client->received == Preamble(); });
  relay.RequireSequence(4);
  const auto later = Connect(server->port());
  RunUntil([&] { return later->received == Preamble(4); });
  relay.CutOff("a leak");
  RunUntil([&] { return client->ended && later->ended; });
  EXPECT_TRUE(Contains(Exchange(server->port(), "a"), "cut off: a leak"));
}

}  // namespace
}  // namespace proofbox::guard
