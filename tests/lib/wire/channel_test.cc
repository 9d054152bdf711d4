#include "lib/wire/channel.h"

#include "tests/support/loopback.h"
#include "tests/support/text.h"

namespace proofbox::wire {
namespace {

class ChannelTest : public LoopbackTest {
 protected:
  void Accept(io::StreamPtr stream) {
    const auto on_message = [this](const Message& message) {
      heard_.push_back(std::get<CutOff>(message).why);
      if (heard_.back() == "hang up") server_.reset();
    };
    server_ =
        std::make_unique<Channel>(std::move(stream), Keyring{{"key"}},
                                  Channel::Handlers{on_message, [this](const std::string& why) { closed_ = why; }});
  }

  void SetUp() override {
    client_.Send(CutOff{"hello"});
    RunUntil([this] { return !heard_.empty(); });
    heard_.clear();
  }

  std::vector<std::string> heard_;
  std::string closed_;
  std::unique_ptr<Channel> server_;
  io::ListenerPtr listener_ =
      io::Listen(loop_, Local(), [this](io::StreamPtr stream) { Accept(std::move(stream)); }).value();
  io::SocketReserve sockets_{loop_};
  Channel client_{sockets_,
                  Local(listener_->port()),
                  "pod",
                  GuardKey("key", "pod"),
                  {[](const Message&) {}, [](const std::string&) {}},
                  1min};
};

TEST_F(ChannelTest, KeepsTheOrderOfShortAndLongMessages) {
  std::vector<std::string> sent;
  for (int i = 0; i < 1000; ++i) {
    sent.push_back(i == 500 ? std::string(1'500'000, 'x') : Cat(i));
    client_.Send(CutOff{sent.back()});
  }
  RunUntil([&] { return heard_.size() == sent.size(); });
  EXPECT_TRUE(heard_ == sent);
}

TEST_F(ChannelTest, HearsNothingAfterAHandlerHasEndedIt) {
  client_.Send(CutOff{"hang up"});
  client_.Send(CutOff{"in the same packet"});
  RunUntil([this] { return !server_; });
  EXPECT_EQ(heard_, std::vector<std::string>{"hang up"});
}

TEST_F(ChannelTest, WhatAPodsSpecShowsOfItsKeyOpensNothing) {
  const Channel reader(sockets_, Local(listener_->port()), "pod", PodKeyPart("key", "pod"),
                       {[](const Message&) {}, [](const std::string&) {}}, 1min);
  RunUntil([this] { return !closed_.empty(); });
  EXPECT_TRUE(Contains(closed_, "no TLS with the pod's key"));
}

TEST_F(ChannelTest, APeerThatSpeaksNoTlsIsNotHeard) {
  const auto peer = Connect(listener_->port());
  peer->stream->Write(Encode(CutOff{"in the clear"}) + "\n");
  RunUntil([this] { return !closed_.empty(); });
  EXPECT_TRUE(heard_.empty());
}

TEST_F(ChannelTest, RefusesAMessageThatIsTooLong) {
  client_.Send(CutOff{std::string(3 << 20, 'x')});
  RunUntil([this] { return !closed_.empty(); });
  EXPECT_TRUE(Contains(closed_, "is longer than"));
  EXPECT_TRUE(heard_.empty());
}

}  // namespace
}  // namespace proofbox::wire
