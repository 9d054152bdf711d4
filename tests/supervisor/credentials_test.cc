#include "lib/policy/placeholder.h"
#include "supervisor/proxy/masker.h"
#include "tests/supervisor/proxy_fixture.h"

namespace proofbox::supervisor {
namespace {

class CredentialsTest : public ProxyTest {
 protected:
  CredentialsTest() {
    serve_as_ = "a.test";
    secrets_.Write("vault/token", "s3cret-value\n");
    secrets_.Write("vault/hosts", "b.test,\nA.test\n");
    Use("env: TOKEN");
  }

  void Use(const std::string& how) {
    Allow(Cat("credentials: [{name: c, secretKeyRef: {name: vault, key: token}, ", how, "}]\n", R"(egress:
      - {hosts: [a.test], http: [{methods: [GET], paths: [/private]}, {methods: [GET, POST], paths: ['/private/**']}], credential: c}
      - {hosts: [a.test], http: [{methods: [GET], paths: [/public]}]})"));
  }

  const std::string placeholder_ = policy::PlaceholderOf("c");
  const std::string bearer_ = Cat("Authorization: Bearer ", placeholder_, "\r\n");
  const std::string basic_ = Cat("Authorization: basic ", EncodeBase64("me:" + placeholder_), "\r\n");
};

TEST_F(CredentialsTest, ThePlaceholderIsReplacedAndAnEchoIsMasked) {
  const PeerPtr client =
      SendInspected(Get("/private", Cat(basic_, "X-Key: ", placeholder_, "\r\nAccept-Encoding: gzip\r\n")));
  const std::string pair = EncodeBase64("me:s3cret-value");
  const PeerPtr server =
      Served(Cat("Authorization: Basic ", pair, "\r\nX-Key: s3cret-value\r\nAccept-Encoding: identity\r\n"));
  server->stream->Write(Cat("HTTP/1.1 200 OK\r\nSeen: ", pair, "\r\nContent-Length: 16\r\n\r\n<<s3cr"));
  Await(client, "<<");
  server->stream->Write("et-value>s");
  Await(client, Cat("Seen: ", std::string(pair.size(), '*'), "\r\nContent-Length: 16\r\n\r\n<<************>s"));
  EXPECT_EQ(LastAudit()["credential"], "c");
}

TEST_F(CredentialsTest, APlaceholderIsRefusedWhereTheCredentialMayNotGo) {
  for (const std::string& request :
       {Get("/public", bearer_), Get("/public", basic_), Get("/private", placeholder_ + ": a\r\n"),
        Get("/private", Cat("A: ", policy::PlaceholderOf("other"), "\r\n"))}) {
    EXPECT_TRUE(Contains(Rest(SendInspected(request)), "holds the placeholder"));
    EXPECT_EQ(Rest(Served("")), "");
  }
  serve_as_.clear();
  EXPECT_TRUE(Contains(ReplyTo(Get("http://a.test:443/private", bearer_)), "holds the placeholder")) << "without TLS";
}

TEST_F(CredentialsTest, InjectionReplacesWhatTheClientSent) {
  Use("inject: {header: X-Key, prefix: 'token '}");
  SendInspected(Get("/private", "x-key: mine\r\nConnection: X-Key\r\n"));
  EXPECT_FALSE(Contains(Served("X-Key: token s3cret-value\r\n")->received, "mine"));
  EXPECT_TRUE(Contains(Rest(SendInspected(Get("/private", bearer_))), "holds the placeholder"));
  Served("");
  Use("inject: {basicAuthUser: git}");
  SendInspected(Get("/private"));
  Served("Authorization: Basic " + EncodeBase64("git:s3cret-value"));
}

TEST_F(CredentialsTest, ItGoesInTheQueryOrThePathWhereInjectSaysAndStaysOutOfTheAudit) {
  secrets_.Write("vault/token", "12:a&b/c");
  Use("env: TOKEN, inject: {query: key, pathSegment: 2, prefix: bot}");
  const PeerPtr client =
      SendInspected(Get(Cat("/private/bot", placeholder_, "/", placeholder_, "?k%65y=mine&q=", placeholder_)));
  const std::string target = Cat("/private/bot12:a%26b%2Fc/", placeholder_, "?q=", placeholder_, "&key=12%3Aa%26b%2Fc");
  Served(Cat("GET ", target, " HTTP/1.1"))->stream->Write(Cat("HTTP/1.1 204 -\r\nLocation: ", target, "\r\n\r\n"));
  Await(client, "&key=**************\r\n");
  EXPECT_FALSE(Contains(client->received, "a%26b"));
  EXPECT_EQ(LastAudit()["path"], Cat("/private/bot", placeholder_, "/", placeholder_));
}

TEST_F(CredentialsTest, ItGoesInAFormAndOtherBodiesPassUntouched) {
  Use("env: TOKEN, inject: {form: token}");
  const auto post = [this](const std::string& headers, const std::string& body) {
    return SendInspected(Cat("POST /private/a HTTP/1.1\r\nHost: a.test\r\n", headers, "Content-Length: ", body.size(),
                             "\r\n\r\n", body));
  };
  const std::string form = "Content-Type: application/x-www-form-urlencoded; charset=utf-8\r\n";
  const std::string fields = Cat("token=", placeholder_, "&a=1");
  Await(post(form + "Expect: 100-continue\r\n", fields), "100 Continue");
  Served("Content-Length: 22\r\n\r\na=1&token=s3cret-value");
  for (const std::string& other :
       {std::string("Content-Type: text/plain\r\n"), form + "Content-Type: text/plain\r\n"}) {
    post(other, fields);
    EXPECT_FALSE(Contains(Served(fields)->received, "s3cret"));
  }
  EXPECT_TRUE(Contains(Rest(post(form, std::string(300'000, 'a'))), "HTTP/1.1 413 "));
}

TEST_F(CredentialsTest, TheSecretDecidesWhereItGoesAndIsReadAgain) {
  secrets_.Write("vault/hosts", "b.test");
  RunUntil([this] { return Contains(proxy_.MissingCredentials(), "do not list a.test"); });
  const std::string reply = Rest(SendInspected(Get("/private", bearer_)));
  EXPECT_TRUE(reply.starts_with("HTTP/1.1 403 ") && Contains(reply, "CredentialMissing"));
  EXPECT_EQ(Rest(Served("")), "");
  SendInspected(Get("/public"));
  Served("GET /public");

  secrets_.Write("vault/hosts", "*.test");
  secrets_.Write("vault/token", "two\r\nLines: 1");
  RunUntil([this] { return Contains(proxy_.MissingCredentials(), "more than one line"); });
  secrets_.Write("vault/token", "rotated");
  RunUntil([this] { return proxy_.MissingCredentials().empty(); });
  SendInspected(Get("/private", bearer_));
  Served("Bearer rotated\r\n");
}

TEST(Masker, GivesTheSameHoweverTheStreamIsCut) {
  const std::string text = "aab aaab abab ba aa";
  for (std::size_t size = 1; size <= text.size(); ++size) {
    Masker masker({"aab", "bab"});
    std::string out;
    for (std::size_t at = 0; at < text.size(); at += size) {
      std::string piece = text.substr(at, size);
      masker.Pass(piece, at + size >= text.size());
      out += piece;
    }
    EXPECT_EQ(out, "*** a*** a*** ba aa") << size;
  }
}

}  // namespace
}  // namespace proofbox::supervisor
