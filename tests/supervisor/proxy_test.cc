#include "supervisor/proxy.h"

#include <map>

#include "lib/wire/keys.h"
#include "supervisor/cluster_dns.h"
#include "tests/support/loopback.h"
#include "tests/support/text.h"

namespace proofbox::supervisor {
namespace {

using Strings = std::vector<std::string>;

// The resolver and the dialler are injected: whatever address is asked for, only the echo server is dialled.
class ProxyTest : public LoopbackTest, public Upstreams {
 protected:
  ProxyTest() {
    Allow(R"({"hosts": ["*.example.com", "8.8.4.4"]}, {"hosts": ["mirror.test"], "allowedCIDRs": ["10.20.0.0/24"]})");
  }

  void Resolve(const std::string& name, Resolved done) override {
    resolved_.push_back(name);
    std::vector<IpAddress> addresses;
    for (const std::string& text : answers_) addresses.push_back(IpAddress::Parse(text).value());
    addresses.empty() ? done(Fail("no such name")) : done(addresses);
  }

  void Dial(const Endpoint& remote, Connected done) override {
    dialled_.push_back(remote.ToString());
    if (while_dialling_) while_dialling_();
    remote.address.ToString() == "9.9.9.9" ? done(Fail("refused")) : io::Dial(loop_, Local(echo_->port()), 30s, done);
  }

  void Allow(const std::string& rules) {
    proxy_.SetPolicy(policy::ParsePolicy(R"({"egress": [)" + rules + "]}").value());
  }

  // With data right behind the request, as an eager client sends it.
  std::shared_ptr<Peer> Ask(const std::string& target, const std::string& key = "key",
                            const std::string& method = "CONNECT") {
    auto client = Connect(server_->port());
    client->stream->Write(Cat(wire::RelayPreamble(wire::GuardKey(key, "pod"), "pod"), "\n", method, " ", target,
                              " HTTP/1.1\r\n\r\nping"));
    RunUntil([&] { return client->ended || client->received.ends_with("ping"); });
    return client;
  }

  Strings answers_ = {"8.8.8.8"}, resolved_, dialled_;
  io::Callback while_dialling_;
  io::ListenerPtr echo_ = StartEchoServer();
  Proxy proxy_{*this, "coding", "key"};
  io::ListenerPtr server_ =
      io::Listen(loop_, Local(), [this](io::StreamPtr client) { proxy_.Serve(std::move(client)); }).value();
};

TEST_F(ProxyTest, ResolvesOnceAndDialsWhatItChecked) {
  EXPECT_EQ(Ask("A.example.com.:443")->received, "HTTP/1.1 200 Connection established\r\n\r\nping");
  EXPECT_TRUE(Ask("8.8.4.4:443")->received.ends_with("ping"));
  EXPECT_EQ(resolved_, Strings{"a.example.com"});
  EXPECT_EQ(dialled_, (Strings{"8.8.8.8:443", "8.8.4.4:443"}));
}

TEST_F(ProxyTest, ADeniedTargetIsNeitherResolvedNorDialled) {
  const std::string reply = Ask("secret.evil.test:443")->received;
  EXPECT_TRUE(Contains(reply, "HTTP/1.1 403 "));
  EXPECT_TRUE(Contains(
      reply, R"("policy":"coding","reason":"no egress rule of SandboxPolicy coding allows secret.evil.test:443")"));
  EXPECT_TRUE(Contains(Ask("a.example.com:22")->received, "HTTP/1.1 403 "));
  EXPECT_TRUE(Contains(Ask("a.example.com:443", "another policy's key")->received, "HTTP/1.1 403 "));
  EXPECT_TRUE(Contains(Ask("a.example.com")->received, "HTTP/1.1 400 "));
  EXPECT_TRUE(Contains(Ask("http://a.example.com/", "key", "GET")->received, "HTTP/1.1 501 "));
  EXPECT_EQ(resolved_, Strings{});
  EXPECT_EQ(dialled_, Strings{});
}

TEST_F(ProxyTest, AnAllowedNameCannotLeadToALocalOrPrivateAddress) {
  for (const char* address : {"169.254.169.254", "127.0.0.1", "::1", "64:ff9b::a9fe:a9fe", "10.20.0.1"}) {
    answers_ = {address};
    EXPECT_TRUE(Contains(Ask("a.example.com:443")->received, "error=destination_ip_prohibited")) << address;
  }
  EXPECT_EQ(dialled_, Strings{});
  EXPECT_TRUE(Ask("mirror.test:443")->received.ends_with("ping"));
}

TEST_F(ProxyTest, FallsBackOnlyToAddressesThatPassed) {
  answers_ = {"9.9.9.9", "127.0.0.1", "8.8.8.8"};
  EXPECT_TRUE(Ask("a.example.com:443")->received.ends_with("ping"));
  EXPECT_EQ(dialled_, (Strings{"9.9.9.9:443", "8.8.8.8:443"}));
}

TEST_F(ProxyTest, AFailedLookupAndAFailedDialAreToldApart) {
  answers_ = {};
  EXPECT_TRUE(Contains(Ask("a.example.com:443")->received, "error=dns_error"));
  answers_ = {"9.9.9.9"};
  EXPECT_TRUE(Contains(Ask("a.example.com:443")->received, "error=destination_unavailable"));
}

TEST_F(ProxyTest, ANewPolicyClosesOnlyTheTunnelsThatItDoesNotAllow) {
  const auto kept = Ask("a.example.com:443");
  const auto cut = Ask("b.example.com:443");
  Allow(R"({"hosts": ["a.example.com"]})");
  kept->stream->Write("pong");
  RunUntil([&] { return cut->ended && kept->received.ends_with("pong"); });
  EXPECT_FALSE(kept->ended);

  while_dialling_ = [this] { Allow(""); };
  EXPECT_TRUE(Contains(Ask("a.example.com:443")->received, "HTTP/1.1 403 "));
}

TEST(FindClusterDns, NeverOffersAMetadataOrOutsideServer) {
  const std::string search = "search ns.svc.cluster.local svc.cluster.local\n";
  EXPECT_EQ(FindClusterDns(search + "nameserver 10.96.0.10\nnameserver 8.8.8.8\n").server, "10.96.0.10");
  EXPECT_EQ(FindClusterDns(search + "nameserver 169.254.169.254\n").server, "");
  EXPECT_EQ(FindClusterDns("search corp.example\nnameserver 8.8.8.8\n").server, "");
}

}  // namespace
}  // namespace proofbox::supervisor
