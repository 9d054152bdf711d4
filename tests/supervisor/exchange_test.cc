#include "tests/supervisor/proxy_fixture.h"

namespace proofbox::supervisor {
namespace {

constexpr const char* kUpgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n";

std::string Post(const std::string& headers, const std::string& body = "") {
  return Cat("POST http://a.test/api/a HTTP/1.1\r\nHost: a.test\r\n", headers, "\r\n", body);
}

class ExchangeTest : public ProxyTest {
 protected:
  ExchangeTest() {
    Allow(R"(egress: [{hosts: [a.test], ports: [80, 443], http: [{methods: [GET, POST], paths: ['/api/**']},
                                                                  {methods: [WEBSOCKET], paths: [/socket]}]}])");
  }
};

TEST_F(ExchangeTest, PipelinedRequestsShareOneUpstreamConnectionThatNoOtherPodGets) {
  const PeerPtr client =
      Send(Post("Content-Length: 2\r\nConnection: x-hop\r\nX-Hop: 1\r\nProxy-Authorization: a\r\n", "hi") +
           Get("http://a.test/api/b?q"));
  const PeerPtr server = Served("hi");
  EXPECT_EQ(server->received, "POST /api/a HTTP/1.1\r\nHost: a.test\r\nContent-Length: 2\r\n\r\nhi");
  server->stream->Write(kOk);
  Await(server, "GET /api/b?q HTTP/1.1");
  server->stream->Write("HTTP/1.1 204 No Content\r\nAlt-Svc: h3\r\nProxy-Status: Proofbox; error=dns_error\r\n\r\n");
  Await(client, Cat(kOk, "HTTP/1.1 204 No Content\r\n\r\n"));
  Send(Get("http://a.test/api/c"), "other");
  Served("GET /api/c ");
}

TEST_F(ExchangeTest, EachEvasionIsRefusedBeforeAnyLookup) {
  for (const auto& [request, status] : std::vector<std::pair<std::string, int>>{
           {"DELETE /api/a HTTP/1.1\r\nHost: a.test\r\n\r\n", 403},
           {"get /api/a HTTP/1.1\r\nHost: a.test\r\n\r\n", 400},
           {"WEBSOCKET /socket HTTP/1.1\r\nHost: a.test\r\n\r\n", 400},
           {Get("/admin"), 403},
           {Get("/api/%2e%2e/admin"), 403},
           {Get("https://b.test/api/a"), 403},
           {"GET /api/a HTTP/1.1\r\nHost: b.test\r\n\r\n", 403},
           {"GET /api/a HTTP/1.1\r\n\r\n", 400},
           {Get("/api/a", "Host: b.test\r\n"), 400},
           {Get("/api/a", "X-HTTP-Method-Override: DELETE\r\n"), 403},
           {Get("/api/a", "X-HTTP-Method: GET,GET,GET,GET\r\n"), 403},
           {Get("/api/a", Join(Strings(300, "A: b\r\n"), "")), 400},
           {Get("/api/a", Cat("Connection: ", Join(Strings(300, "a"), ","), "\r\n")), 400},
           {Get("/api/a", "X_Original_URL: /admin\r\n"), 403},
           {Get("/api/a", kUpgrade), 426},
           {Get("/admin", kUpgrade), 403},
           {Get("/api/a", "Content-Length: 1\r\nContent-Length: 2\r\n"), 400},
           {Get("/api/a", "Content-Length: 1, 1\r\n"), 400},
           {Get("/api/a", "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n"), 400},
           {Get("/api/a", "Transfer-Encoding: chunked, identity\r\n"), 400},
           {Get("/api/a", "Transfer-Encoding : chunked\r\n"), 400},
           {Get("/api/a", "A: b\nTransfer-Encoding: chunked\r\n"), 400},
           {Get("/api/a", "A: " + std::string(70'000, 'a') + "\r\n"), 400},
           {"CONNECT b.test:443 HTTP/1.1\r\n\r\n", 403}}) {
    EXPECT_TRUE(Rest(SendInspected(request)).starts_with(Cat("HTTP/1.1 ", status))) << request.substr(0, 100);
  }
  EXPECT_EQ(resolved_, Strings{});
  serve_as_ = "a.test";
  SendInspected(Get("/api/a", "X-HTTP-Method-Override: POST\r\n"));
  Served("GET /api/a ");
}

TEST_F(ExchangeTest, AServerMustProveItsName) {
  serve_as_ = "b.test";
  EXPECT_TRUE(Contains(Rest(SendInspected(Get("/api/a"))), "error=tls_certificate_error"));
  EXPECT_EQ(Rest(Served("")), "");
}

TEST_F(ExchangeTest, BodiesStreamBothWaysAfterAContinue) {
  const PeerPtr client = Send(Post("Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n"));
  const PeerPtr server = Served("Expect: 100-continue");
  server->stream->Write("HTTP/1.1 100 Continue\r\n\r\n");
  Await(client, "HTTP/1.1 100 Continue\r\n\r\n");
  client->stream->Write("9;ext=1\r\nfirst");
  Await(server, "\r\n\r\n5\r\nfirst\r\n");
  server->stream->Write("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nevent\r\n");
  Await(client, "5\r\nevent\r\n");
  client->stream->Write("more\r\n0\r\nHost: trailer\r\nX-HTTP-Method: DELETE\r\nSum: 1\r\n\r\n");
  Await(server, "4\r\nmore\r\n0\r\nSum: 1\r\n\r\n");
  server->stream->Write("0\r\n\r\n");
  EXPECT_TRUE(Rest(client).ends_with("event\r\n0\r\n\r\n"));
}

TEST_F(ExchangeTest, ABodyThatEndsWithItsConnectionIsWholeAndOneThatIsCutIsNotMadeToLookSo) {
  const auto relayed = [this](const std::string& request, const std::string& response) {
    const PeerPtr client = Send(request);
    const PeerPtr server = Served();
    server->stream->Write(response);
    server->stream->ShutdownSend();
    return Rest(client);
  };
  const std::string once = Get("http://a.test/api/a", "Connection: close\r\n");
  EXPECT_TRUE(relayed(once, "HTTP/1.0 200 OK\r\n\r\nall").ends_with("close\r\n\r\nall"));
  EXPECT_TRUE(
      Contains(relayed(once, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"), "Content-Length: 0"));
  EXPECT_TRUE(
      relayed("GET http://a.test/api/a HTTP/1.0\r\n\r\n", "HTTP/1.0 200 OK\r\n\r\nall").ends_with("\r\n\r\nall"));
  EXPECT_TRUE(
      relayed(once, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npart\r\n").ends_with("part\r\n"));
  EXPECT_TRUE(Contains(relayed(once, ""), "error=connection_terminated"));
  EXPECT_TRUE(Contains(relayed(once, "nonsense\r\n\r\n"), "error=http_protocol_error"));
  EXPECT_TRUE(Contains(relayed(once, "HTTP/1.1 101 Go\r\n\r\n"), "switched protocols unasked"));
  EXPECT_TRUE(relayed("HEAD" + once.substr(3), "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n")
                  .ends_with("9\r\nConnection: close\r\n\r\n"));
}

TEST_F(ExchangeTest, TheClientSeesHowTheServerEndedABodyThatHasNoLength) {
  serve_as_ = "a.test";
  const auto ended_by = [this](void (io::Stream::*end)()) {
    const PeerPtr client = SendInspected(Get("/api/a"));
    const PeerPtr server = Served();
    server->stream->Write("HTTP/1.1 200 OK\r\n\r\nsome");
    std::invoke(end, *server->stream);
    EXPECT_TRUE(Rest(client).ends_with("\r\n\r\nsome"));
    return Cat(client->failed                     ? "reset"
               : client->stream->peer_cut_short() ? "cut short"
                                                  : "whole",
               ", ", LastAudit()["decision"].get<std::string>());
  };
  EXPECT_EQ(ended_by(&io::Stream::ShutdownSend), "whole, allowed");
  EXPECT_EQ(ended_by(&io::Stream::CutShort), "cut short, failed");
  EXPECT_EQ(ended_by(&io::Stream::ResetWhenDelivered), "reset, failed");
}

TEST_F(ExchangeTest, AnOldClientIsResetWhenChunksAreMissing) {
  const PeerPtr client = Send("GET http://a.test/api/a HTTP/1.0\r\n\r\n");
  const PeerPtr server = Served();
  server->stream->Write("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npart\r\n");
  server->stream->ShutdownSend();
  Rest(client);
  EXPECT_TRUE(client->failed);
}

TEST_F(ExchangeTest, ARuleThatNamesOnlyAHostChecksEachRequestsHostAndNotItsPath) {
  Allow("egress: [{hosts: [a.test]}]");
  serve_as_ = "a.test";
  EXPECT_TRUE(Contains(Rest(SendInspected("GET / HTTP/1.1\r\nHost: b.test\r\n\r\n")), "HTTP/1.1 403 "));
  EXPECT_TRUE(
      Contains(ReplyTo("CONNECT a.test:443 HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\nHost: b.test\r\n\r\n"), "HTTP/1.1 403 "));
  EXPECT_EQ(dialled_, Strings{});
  SendInspected(Get("/debian/./Release", "Connection: Upgrade\r\nUpgrade: TLS/1.2\r\n"));
  EXPECT_EQ(Served()->received, Get("/debian/./Release"));
}

TEST_F(ExchangeTest, AClientThatHasFinishedSendingStillGetsItsAnswer) {
  const PeerPtr client = Send(Get("http://a.test/api/a"));
  client->stream->ShutdownSend();
  const PeerPtr server = Served();
  Rest(server);
  server->stream->Write(kOk);
  EXPECT_EQ(Rest(client), kOk);
}

TEST_F(ExchangeTest, OnlyASafeRequestIsRepeatedWhenAPooledConnectionEnds) {
  const PeerPtr client = Send(Get("http://a.test/api/first"));
  const PeerPtr first = Served();
  first->stream->Write(kOk);
  client->stream->Write(Get("http://a.test/api/again"));
  Await(first, "again");
  first->stream->Close();
  const PeerPtr second = Served("again");
  second->stream->Write(kOk);
  client->stream->Write(Post("Content-Length: 0\r\n"));
  RunUntil([&] { return Contains(second->received, "POST") || !served_.empty(); });
  (served_.empty() ? second : Served())->stream->Close();
  EXPECT_TRUE(Contains(Rest(client), Cat(kOk, kOk, "HTTP/1.1 502 ")));
}

TEST_F(ExchangeTest, AnUpgradeOpensOnlyWhenTheServerAgrees) {
  const PeerPtr refused = Send(Get("http://a.test/socket", kUpgrade) + Get("/admin"));
  const PeerPtr plain = Served();
  plain->stream->Write(kOk);
  EXPECT_TRUE(Contains(Rest(refused), "error=http_upgrade_failed"));
  EXPECT_FALSE(Contains(Rest(plain), "admin"));

  const PeerPtr client = Send(Get("http://a.test/socket", kUpgrade) + "early");
  const PeerPtr server = Served(kUpgrade);
  server->stream->Write(Cat("HTTP/1.1 101 Go\r\n", kUpgrade, "\r\nframe"));
  Await(client, Cat(kUpgrade, "\r\nframe"));
  Await(server, "early");
  Allow("egress: [{hosts: [a.test], ports: [80], http: [{methods: [GET]}]}]");
  Rest(client);
}

TEST_F(ExchangeTest, TheAuditHasNoQueryAndTextStaysText) {
  ReplyTo(Get("http://a.test/\"}\xc2\x9b?token=secret"));
  RunUntil([this] { return !audit_.empty(); });
  EXPECT_FALSE(Contains(audit_, "secret"));
  EXPECT_TRUE(Contains(audit_, R"("path":"/\u0022}\u00c2\u009b")"));
  EXPECT_EQ(LastAudit()["decision"], "denied");
  EXPECT_EQ(proxy_.audit().traffic().denied, 1);
}

}  // namespace
}  // namespace proofbox::supervisor
