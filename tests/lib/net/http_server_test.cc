#include "lib/net/http_server.h"

#include <algorithm>

#include "tests/support/loopback.h"
#include "tests/support/text.h"

namespace proofbox::net {
namespace {

class HttpServerTest : public LoopbackTest {
 protected:
  static HttpResponse Repeat(const HttpRequest& request) {
    if (request.path == "/throw") throw std::runtime_error("on purpose");
    return {200, Cat("<", request.method, " ", request.path, " ", request.body, ">")};
  }

  io::ListenerPtr server_ = ServeHttp(loop_, Local(), Repeat, {.largest_body = 100'000}).value();
};

TEST_F(HttpServerTest, ServesSeveralRequestsOnOneConnection) {
  const std::string replies = Exchange(server_->port(),
                                       "POST /a?x=1 HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n"
                                       "GET /throw HTTP/1.1\r\n\r\n"
                                       "GET /b HTTP/1.1\r\nConnection: close\r\n\r\n");
  EXPECT_TRUE(Contains(replies, "<POST /a hi>HTTP/1.1 500 "));
  EXPECT_TRUE(replies.ends_with("<GET /b >"));
}

TEST_F(HttpServerTest, RefusesWhatIsMalformedOrTooLargeWhileAnotherClientStalls) {
  Connect(server_->port())->stream->Write("GET /slow HT");
  EXPECT_TRUE(Contains(Exchange(server_->port(), "\x16\x03\x01 nonsense\r\n\r\n"), "HTTP/1.1 400 "));
  EXPECT_TRUE(
      Contains(Exchange(server_->port(), "POST / HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n"), "HTTP/1.1 413 "));
}

TEST_F(HttpServerTest, UnfinishedRequestsShareABudgetThatSmallOnesDoNotNeed) {
  std::vector<std::shared_ptr<Peer>> hoarders(5);
  for (auto& hoarder : hoarders) {
    hoarder = Connect(server_->port());
    hoarder->stream->Write("POST / HTTP/1.1\r\nContent-Length: 100000\r\n\r\n" + std::string(99'999, 'x'));
  }
  RunUntil([&] { return std::ranges::any_of(hoarders, &Peer::ended); });
  EXPECT_TRUE(Contains(Exchange(server_->port(), "GET /b HTTP/1.0\r\n\r\n"), "<GET /b >"));
}

TEST_F(HttpServerTest, RefusesAKeyThatIsNotTheCertificates) {
  const Certificate one = MakeSelfSignedCertificate({"a.test"}, std::chrono::days(1)).value();
  const Certificate other = MakeSelfSignedCertificate({"a.test"}, std::chrono::days(1)).value();
  EXPECT_TRUE(ServeHttp(loop_, Local(), {}, {one}));
  EXPECT_FALSE(ServeHttp(loop_, Local(), {}, {Certificate{one.chain_pem, other.key_pem}}));
}

}  // namespace
}  // namespace proofbox::net
