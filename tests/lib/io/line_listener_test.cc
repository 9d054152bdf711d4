#include "lib/io/line_listener.h"

#include "tests/support/loopback.h"

namespace proofbox::io {
namespace {

class LineListenerTest : public LoopbackTest {
 protected:
  std::vector<std::string> lines_;
  ListenerPtr server_ = ListenForLines(loop_, Local(), [this](std::string_view line, const IpAddress& from) {
                          lines_.push_back(Cat(line, " from ", from.ToString()));
                          return std::string_view(line == "known" ? "seen\n" : "");
                        }).value();
};

TEST_F(LineListenerTest, AnswersOneLineAndCloses) {
  EXPECT_EQ(Exchange(server_->port(), "known\n"), "seen\n");
  EXPECT_EQ(Exchange(server_->port(), "other\nknown\n"), "");
  EXPECT_EQ(Exchange(server_->port(), std::string(1000, 'x') + "\n"), "");
  EXPECT_EQ(lines_, (std::vector<std::string>{"known from 127.0.0.1", "other from 127.0.0.1"}));
}

TEST_F(LineListenerTest, WaitsForALineThatComesInPiecesWithoutHoldingUpOthers) {
  const auto silent = Connect(server_->port());
  const auto slow = Connect(server_->port());
  slow->stream->Write("kno");
  EXPECT_EQ(Exchange(server_->port(), "known\n"), "seen\n");
  slow->stream->Write("wn\n");
  RunUntil([&] { return slow->ended; });
  EXPECT_EQ(slow->received, "seen\n");
}

TEST_F(LineListenerTest, ServesMoreWaitingConnectionsThanOneTurnTakes) {
  constexpr std::size_t kClients = 300;
  std::vector<StreamPtr> clients;
  for (std::size_t i = 0; i < kClients; ++i) clients.push_back(Connect(server_->port())->stream);
  for (const StreamPtr& client : clients) client->Write("known\n");
  RunUntil([this] { return lines_.size() >= kClients; });
  EXPECT_EQ(lines_.size(), kClients);
}

}  // namespace
}  // namespace proofbox::io
