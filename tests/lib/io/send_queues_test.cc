#include "lib/io/send_queues.h"

#include "tests/support/loopback.h"

namespace proofbox::io {
namespace {

using SendQueuesTest = LoopbackTest;

TEST_F(SendQueuesTest, AClosedSocketsDataCountsUntilASlowPeerHasTakenIt) {
  StreamPtr server, client;
  const ListenerPtr listener = Listen(loop_, Local(), [&](const StreamPtr& accepted) { server = accepted; }).value();
  Dial(loop_, Local(listener->port()), 1min, [&](const Result<StreamPtr>& dialled) { client = dialled.value(); });
  RunUntil([&] { return server && client; });
  EXPECT_FALSE(HasUndeliveredData(listener->port()));

  while (server->unsent() == 0) server->Write(std::string(1 << 16, 'x'));
  server->Close();
  EXPECT_TRUE(HasUndeliveredData(listener->port()));

  const auto reader = std::make_shared<Peer>(Peer{client});
  Collect(reader);
  RunUntil([&] { return reader->ended && !HasUndeliveredData(listener->port()); });
  EXPECT_EQ(reader->received.size(), server->bytes_written());
}

}  // namespace
}  // namespace proofbox::io
