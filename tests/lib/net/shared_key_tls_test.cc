#include "lib/net/shared_key_tls.h"

#include "tests/support/loopback.h"

namespace proofbox::net {
namespace {

class SharedKeyTlsTest : public LoopbackTest {
 protected:
  // Gives whether the client's handshake succeeded.
  bool Connects(std::uint16_t port, const std::string& name, const std::string& key) {
    std::optional<bool> connected;
    io::Dial(loop_, Local(port), 1min, [&](const Result<io::StreamPtr>& stream) {
      client_ = stream.value();
      ConnectWithKey(client_, name, key, [&connected](const auto& proven) { connected = proven.has_value(); });
    });
    RunUntil([&connected] { return connected.has_value(); });
    return connected.value_or(false);
  }

  void Accept(const io::StreamPtr& stream) {
    AcceptWithKey(
        stream, [](const std::string& name) { return "the key of " + name; },
        [this, stream](const auto& proven) {
          if (proven) Collect(served_ = std::make_shared<Peer>(Peer{stream}));
        });
  }

  io::StreamPtr client_;
  std::shared_ptr<Peer> served_;
  io::ListenerPtr server_ = io::Listen(loop_, Local(), [this](const io::StreamPtr& stream) { Accept(stream); }).value();
};

TEST_F(SharedKeyTlsTest, OnlyTheNamedKeyConnects) {
  EXPECT_FALSE(Connects(server_->port(), "a", "the key of b"));
  EXPECT_FALSE(served_);
  EXPECT_TRUE(Connects(server_->port(), "b", "the key of b"));
}

TEST_F(SharedKeyTlsTest, ACertificateIsNoSubstituteOnEitherSide) {
  Authority authority("a seed");
  const auto impostor = io::Listen(loop_, Local(), [&authority](const io::StreamPtr& stream) {
                          authority.Accept(stream, "127.0.0.1", [](const auto&) {});
                        }).value();
  EXPECT_FALSE(Connects(impostor->port(), "a", "the key of a"));
  EXPECT_FALSE(Exchange(server_->port(), "a line that is no handshake\n").starts_with("0"));
  EXPECT_FALSE(served_);
}

TEST_F(SharedKeyTlsTest, WhatIsSentDoesNotShowOnTheWire) {
  std::string wire;
  std::function<void(io::StreamPtr, io::StreamPtr)> tap = [&](const io::StreamPtr& from, const io::StreamPtr& to) {
    from->ReadSome([&, from, to](const Result<std::string_view>& data) {
      if (!data || data->empty()) return;
      wire += *data;
      to->Write(*data);
      tap(from, to);
    });
  };
  const auto middle = io::Listen(loop_, Local(), [&](const io::StreamPtr& client) {
                        io::Dial(loop_, Local(server_->port()), 1min, [&, client](const Result<io::StreamPtr>& server) {
                          tap(client, server.value());
                          tap(server.value(), client);
                        });
                      }).value();
  ASSERT_TRUE(Connects(middle->port(), "public-name", "the key of public-name"));
  client_->Write("a secret");
  RunUntil([this] { return served_ && served_->received == "a secret"; });
  EXPECT_NE(wire.find("public-name"), std::string::npos);
  EXPECT_EQ(wire.find("a secret"), std::string::npos);
}

}  // namespace
}  // namespace proofbox::net
