#include "lib/base/crypto.h"
#include "supervisor/cluster_dns.h"
#include "tests/supervisor/proxy_fixture.h"

namespace proofbox::supervisor {
namespace {

std::string Connecting(const std::string& target) { return Cat("CONNECT ", target, " HTTP/1.1\r\n\r\nping"); }

class TunnelTest : public ProxyTest {
 protected:
  static constexpr const char* kPolicy =
      R"(egress: [{hosts: ['*.test', 8.8.4.4], protocol: TCP},
                  {hosts: [mirror.corp], protocol: TCP, allowedCIDRs: [10.20.0.0/24]}])";

  TunnelTest() { Allow(kPolicy); }

  std::pair<PeerPtr, PeerPtr> Open(const std::string& target, const std::string& pod = "pod") {
    const PeerPtr client = Send(Connecting(target), pod);
    return {client, Served("ping")};
  }
};

TEST_F(TunnelTest, ResolvesOnceAndDialsWhatItChecked) {
  Open("A.test.:443");
  Open("8.8.4.4:443");
  EXPECT_EQ(resolved_, Strings{"a.test"});
  EXPECT_EQ(dialled_, (Strings{"8.8.8.8:443", "8.8.4.4:443"}));
}

TEST_F(TunnelTest, TheServerMaySpeakFirstAndEitherSideMayFinishFirst) {
  const PeerPtr client = Send("CONNECT a.test:443 HTTP/1.1\r\n\r\n");
  const PeerPtr server = Served("");
  server->stream->Write("hello");
  Await(client, "established\r\n\r\nhello");
  client->stream->Write("question");
  client->stream->ShutdownSend();
  EXPECT_EQ(Rest(server), "question");
  server->stream->Write(", answer");
  server->stream->ShutdownSend();
  EXPECT_TRUE(Rest(client).ends_with("hello, answer"));
  RunUntil([this] { return Contains(audit_, "allowed"); });
  const Json line = LastAudit();
  EXPECT_EQ(Dump(Json::array(
                {line["decision"], line["pod"], line["rule"], line["generation"], line["bytesOut"], line["bytesIn"]})),
            R"(["allowed","pod","spec.egress[0]",1,8,13])");
}

TEST_F(TunnelTest, ADeniedTargetIsNeitherResolvedNorDialled) {
  EXPECT_TRUE(
      Contains(ReplyTo(Connecting("secret.evil:443")),
               R"("policy":"coding","reason":"no egress rule of SandboxPolicy coding allows secret.evil:443")"));
  EXPECT_TRUE(Contains(ReplyTo(Connecting("a.test:22")), "HTTP/1.1 403 "));
  EXPECT_TRUE(Contains(Rest(Send(Connecting("a.test:443"), "pod", "another policy's key")), "HTTP/1.1 403 "));
  EXPECT_TRUE(Contains(ReplyTo(Connecting("a.test")), "HTTP/1.1 400 "));
  EXPECT_TRUE(Contains(ReplyTo(Get("http://a.test/")), "HTTP/1.1 403 "));
  EXPECT_EQ(resolved_, Strings{});
  EXPECT_EQ(dialled_, Strings{});
}

TEST_F(TunnelTest, AnAllowedNameCannotLeadToALocalOrPrivateAddress) {
  for (const char* address : {"169.254.169.254", "127.0.0.1", "::1", "64:ff9b::a9fe:a9fe", "10.20.0.1"}) {
    answers_ = {address};
    EXPECT_TRUE(Contains(ReplyTo(Connecting("a.test:443")), "error=destination_ip_prohibited")) << address;
  }
  EXPECT_EQ(dialled_, Strings{});
  Open("mirror.corp:443");
}

TEST_F(TunnelTest, FallsBackOnlyToAddressesThatPassed) {
  answers_ = {"9.9.9.9", "127.0.0.1", "8.8.8.8"};
  Open("a.test:443");
  EXPECT_EQ(dialled_, (Strings{"9.9.9.9:443", "8.8.8.8:443"}));
}

TEST_F(TunnelTest, FailuresAreToldApart) {
  for (const auto& [answers, error] : std::vector<std::pair<Strings, std::string>>{
           {{}, "dns_error"}, {{"9.9.9.9"}, "connection_refused"}, {{"9.9.9.10"}, "connection_timeout"}}) {
    answers_ = answers;
    EXPECT_TRUE(Contains(ReplyTo(Connecting("a.test:443")), "Proxy-Status: proofbox; error=" + error));
  }
}

TEST_F(TunnelTest, AClientHelloForAnotherHostGoesNoFurther) {
  Allow("egress: [{hosts: [a.test], protocol: TLS}]");
  serve_as_ = "a.test";
  SendInspected("through");
  Served("through");
  serve_as_.clear();
  EXPECT_TRUE(Contains(Rest(SendInspected("", "a.test", "b.test")), "access denied"));
  EXPECT_EQ(Rest(Served("")), "");
}

TEST_F(TunnelTest, BytesOfAnotherProtocolAreRefusedWithTheFieldThatWouldPassThem) {
  Allow("egress: [{hosts: [a.test], protocol: TLS}, {hosts: [b.test]}]");
  EXPECT_TRUE(Contains(ReplyTo(Connecting("a.test:443")), "Set spec.egress[0].protocol to TCP"));
  EXPECT_EQ(Rest(Served("")), "");
  EXPECT_TRUE(Contains(ReplyTo(Get("http://a.test:443/")), "Set spec.egress[0].protocol to HTTP"));
  EXPECT_TRUE(Contains(ReplyTo("CONNECT b.test:443 HTTP/1.1\r\n\r\nSSH-2.0-"), "Set spec.egress[1].protocol to TCP"));
  EXPECT_TRUE(Contains(Rest(SendInspected("*1\r\n", "b.test")), "Set spec.egress[1].protocol to TLS"));
  EXPECT_EQ(dialled_.size(), 1);
}

TEST_F(TunnelTest, ATunnelIsLoggedWhenItOpensAndAResetIsPassedOnAfterTheData) {
  const auto [client, server] = Open("a.test:443");
  const Json opening = LastAudit();
  EXPECT_EQ(opening["decision"], "opened");
  server->stream->Write(std::string(100'000, 'x'));
  server->stream->ResetWhenDelivered();
  EXPECT_TRUE(Rest(client).ends_with(std::string(100'000, 'x')));
  EXPECT_TRUE(client->failed);
  const Json ending = LastAudit();
  EXPECT_EQ(ending["decision"], "failed");
  EXPECT_EQ(ending["id"], opening["id"]);
}

TEST_F(TunnelTest, ALookupGivesTheAllowedPortsAndNeverReachesTheResolver) {
  Allow(
      "{egress: [{hosts: [a.test, b.test], ports: [22, 80, 443]}], deny: [{hosts: [a.test], ports: [80]}, {hosts: "
      "[b.test]}]}");
  EXPECT_TRUE(Contains(ReplyTo("LOOKUP a.test HTTP/1.1\r\n\r\n"), "Proofbox-Ports: 22,443\r\n"));
  EXPECT_TRUE(Contains(ReplyTo("LOOKUP b.test HTTP/1.1\r\n\r\n"), "HTTP/1.1 403 "));
  EXPECT_EQ(LastAudit()["host"], "b.test");
  EXPECT_EQ(resolved_, Strings{});
}

TEST_F(TunnelTest, ANewPolicyClosesOnlyTheTunnelsThatItDoesNotAllow) {
  const auto kept = Open("a.test:443");
  const auto cut = Open("b.test:443");
  const auto now_inspected = Open("c.test:443");
  const auto now_tls = Open("d.test:443");
  Allow("egress: [{hosts: [a.test], protocol: TCP}, {hosts: [c.test]}, {hosts: [d.test], protocol: TLS}]");
  Rest(cut.first);
  EXPECT_TRUE(cut.first->failed);
  Rest(now_tls.first);
  Rest(now_inspected.second);
  kept.first->stream->Write("pong");
  Await(kept.second, "pong");

  while_dialling_ = [this] { Allow("{}"); };
  EXPECT_TRUE(Contains(ReplyTo(Connecting("a.test:443")), "HTTP/1.1 403 "));
}

TEST_F(TunnelTest, OnePodCannotUseUpAnothersConnectionsOrLookups) {
  Allow(kPolicy, "supervisor: {connectionsPerPod: 6}");
  std::vector<PeerPtr> greedy(6);
  for (PeerPtr& client : greedy) client = Send(Connecting("slow.test:443"));
  EXPECT_TRUE(Contains(ReplyTo(Connecting("a.test:443")), "HTTP/1.1 429 "));
  EXPECT_EQ(stalled_.size(), 4);
  Open("a.test:443", "other");

  while (!stalled_.empty()) {
    for (const Resolved& done : std::exchange(stalled_, {})) done(Fail("timed out"));
  }
  for (const PeerPtr& client : greedy) EXPECT_TRUE(Contains(Rest(client), "dns_error"));
}

TEST_F(TunnelTest, WhatIsIdleOrSilentTooLongIsClosed) {
  Allow(kPolicy, "supervisor: {idleTimeout: 1ms}");
  const auto silent = Open("a.test:443");
  EXPECT_EQ(ReplyTo("CONNECT a."), "");
  EXPECT_FALSE(silent.first->ended);
  Allow(kPolicy, "supervisor: {silenceTimeout: 1ms}");
  Rest(silent.first);
  RunUntil([this] { return Contains(audit_, "failed"); });
  EXPECT_EQ(LastAudit()["error"], "http_response_timeout");
}

TEST_F(TunnelTest, AnUpstreamProxyIsGivenTheNameUnlessNoProxyListsIt) {
  Allow("egress: [{hosts: ['**'], ports: [80, 443], protocol: TCP}]",
        "{upstreamProxy: 'http://proxy.corp:3128', noProxy: [.direct.test]}");
  proxy_.SetProxyLogin("me:word");
  const std::string login = Cat("Proxy-Authorization: Basic ", EncodeBase64("me:word"), "\r\n");
  const PeerPtr client = Send(Connecting("a.test:443"));
  const PeerPtr corporate = Served("CONNECT a.test:443 HTTP/1.1\r\nHost: a.test:443\r\n" + login);
  corporate->stream->Write("HTTP/1.0 200 OK\r\n\r\n");
  Await(corporate, "ping");
  Send(Get("http://a.test/x"));
  Served("GET http://a.test/x HTTP/1.1\r\nHost: a.test\r\n" + login);
  Open("b.direct.test:443");
  EXPECT_TRUE(Contains(ReplyTo(Connecting("metadata.google.internal:80")), "destination_ip_prohibited"));
  EXPECT_EQ(resolved_, (Strings{"proxy.corp", "proxy.corp", "b.direct.test"}));

  const PeerPtr unlucky = Send(Connecting("a.test:443"));
  Served()->stream->Write("HTTP/1.1 407 Who?\r\n\r\n");
  EXPECT_TRUE(Contains(Rest(unlucky), "HTTP/1.1 502 "));
}

TEST(FindClusterDns, NeverOffersAMetadataOrOutsideServer) {
  const std::string search = "search ns.svc.cluster.local svc.cluster.local\n";
  EXPECT_EQ(FindClusterDns(search + "nameserver 10.96.0.10\nnameserver 8.8.8.8\n").servers, Strings{"10.96.0.10"});
  EXPECT_EQ(FindClusterDns(search + "nameserver 169.254.20.10\nnameserver 10.96.0.10\n").servers,
            (Strings{"169.254.20.10", "10.96.0.10"}));
  for (const char* address :
       {"169.254.169.254", "169.254.169.253", "169.254.170.2", "168.63.129.16", "fd00:ec2::253", "127.0.0.1"}) {
    EXPECT_EQ(FindClusterDns(Cat(search, "nameserver ", address, "\n")).servers, Strings()) << address;
  }
  EXPECT_EQ(FindClusterDns("search corp.example\nnameserver 8.8.8.8\n").servers, Strings());
}

}  // namespace
}  // namespace proofbox::supervisor
