#include "lib/wire/channel.h"

#include "lib/wire/seal.h"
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
  EXPECT_TRUE(server_->encrypted());
  const Channel reader(sockets_, Local(listener_->port()), "pod", PodKeyPart("key", "pod"),
                       {[](const Message&) {}, [](const std::string&) {}}, 1min);
  RunUntil([this] { return !closed_.empty(); });
  EXPECT_TRUE(Contains(closed_, "no TLS with the pod's key"));
}

TEST_F(ChannelTest, HearsARunningPodThatSpeaksVersion1WithItsOwnKindOfKey) {
  for (const std::string& key : {Version1GuardKey("key", "old"), PodKeyPart("key", "old")}) {
    const std::string greeting = "proofbox/1 old none nonce";
    const auto guard = Connect(listener_->port());
    guard->stream->Write(greeting + "\n");
    RunUntil([&] { return std::ranges::count(guard->received, '\n') == 2; });
    Seal seal(key, Cat(greeting, "\n", Split(guard->received, '\n')[0]), Side::kClient);
    guard->stream->Write(seal.Wrap("") + "\n");
    guard->stream->Write(seal.Wrap(Encode(CutOff{"signed"})) + "\n");
    RunUntil([this] { return !heard_.empty() || !closed_.empty(); });
    EXPECT_EQ(std::exchange(heard_, {}).size(), key == Version1GuardKey("key", "old") ? 1 : 0);
    EXPECT_FALSE(server_->encrypted());
  }
}

TEST_F(ChannelTest, RefusesAMessageThatIsTooLong) {
  client_.Send(CutOff{std::string(3 << 20, 'x')});
  RunUntil([this] { return !closed_.empty(); });
  EXPECT_TRUE(Contains(closed_, "is longer than"));
  EXPECT_TRUE(heard_.empty());
}

}  // namespace
}  // namespace proofbox::wire
