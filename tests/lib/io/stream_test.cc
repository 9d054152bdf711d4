#include "lib/io/splice.h"
#include "tests/support/loopback.h"
#include "tests/support/text.h"

namespace proofbox::io {
namespace {

class StreamTest : public LoopbackTest {
 protected:
  // A listener that splices each client to `port`.
  ListenerPtr StartRelay(std::uint16_t port) {
    return Listen(loop_, Local(),
                  [this, port](const StreamPtr& client) {
                    Dial(loop_, Local(port), 30s, [this, client](const Result<StreamPtr>& upstream) {
                      relayed_ = upstream.value();
                      Splice(client, relayed_, [this](auto&&...) { ++splices_ended_; });
                    });
                  })
        .value();
  }

  StreamPtr relayed_;
  int splices_ended_ = 0;
};

TEST_F(StreamTest, ReadUntilKeepsWhatFollowsAndEnforcesItsLimit) {
  std::vector<std::string> read;
  const auto server =
      Listen(loop_, Local(), [&](const StreamPtr& stream) {
        stream->ReadUntil("\r\n", 8, [&, stream](const Result<std::string>& first) {
          read.push_back(first.value());
          stream->ReadUntil("\r\n", 8, [&](const Result<std::string>& second) { read.push_back(second.error()); });
        });
      }).value();
  Exchange(server->port(), "one\r\nfar too long\r\n");
  EXPECT_EQ(read, (std::vector<std::string>{"one", "it is longer than 8 bytes"}));
}

TEST_F(StreamTest, ASpliceCarriesEverythingPastAHalfClose) {
  const auto echo = StartEchoServer();
  const auto relay = StartRelay(echo->port());
  std::string data;
  for (int i = 0; data.size() < 20'000'000; ++i) data += Cat(i, std::string(100, ' '));
  const auto client = Connect(relay->port());
  client->stream->Write(data);
  client->stream->WhenSent([&] { client->stream->ShutdownSend(); });
  RunUntil([&] { return client->ended && splices_ended_ > 0; });
  EXPECT_TRUE(client->received == data);
  EXPECT_EQ(splices_ended_, 1);
}

TEST_F(StreamTest, ASpliceReadsNoFasterThanTheOtherSideTakes) {
  StreamPtr never_read;
  const auto sink = Listen(loop_, Local(), [&](const StreamPtr& stream) { never_read = stream; }).value();
  const auto relay = StartRelay(sink->port());
  const auto client = Connect(relay->port());
  client->stream->Write(std::string(64 << 20, 'x'));
  RunUntil([&] { return relayed_ && relayed_->unsent() > 0; });
  RunUntil([turns = 0]() mutable { return ++turns > 100; });
  EXPECT_LE(relayed_->unsent(), 1 << 20);

  relayed_->Close();
  RunUntil([&] { return client->ended; });
  EXPECT_EQ(splices_ended_, 1);
}

TEST_F(StreamTest, ACancelledTimerNeverFiresEvenIfItWasDue) {
  Timer first(loop_);
  Timer second(loop_);
  int fired = 0;
  first.Start(0ms, [&] { ++fired, second.Cancel(); });
  second.Start(0ms, [&] { ++fired, first.Cancel(); });
  RunUntil([turns = 0]() mutable { return ++turns > 5; });
  EXPECT_EQ(fired, 1);
}

}  // namespace
}  // namespace proofbox::io
