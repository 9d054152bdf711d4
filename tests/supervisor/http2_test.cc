#include "lib/net/http2.h"

#include "lib/policy/placeholder.h"
#include "tests/supervisor/proxy_fixture.h"

namespace proofbox::supervisor {
namespace {

// One end of a stream, and all that has come on it.
struct End {
  net::HttpStreamPtr stream;
  net::HttpHead head;
  std::string body;
  net::Headers trailers;
  bool whole = false;
  std::optional<net::Interruption> interruption;
};
using EndPtr = std::shared_ptr<End>;

void KeepReading(const EndPtr& end) {
  end->stream->Read([weak = std::weak_ptr(end)](net::HttpStream::Received& part) {
    const EndPtr self = weak.lock();
    if (!self) return;
    if (!part) return void(self->interruption = part.error());
    if (part->head) self->head = *part->head;
    self->body += part->body;
    self->trailers = part->trailers;
    self->whole = part->last;
    KeepReading(self);
  });
}

class Http2Test : public ProxyTest {
 protected:
  Http2Test() {
    secrets_.Write("vault/token", "s3cret");
    secrets_.Write("vault/hosts", "a.test");
    Allow(kPolicy);
    serve_as_ = "a.test";
    serve_http2_ = [this](const net::HttpStreamPtr& stream, net::HttpHead head, bool /*has_body*/) {
      KeepReading(accepted_.emplace_back(std::make_shared<End>(End{stream, std::move(head)})));
    };
    client_ = net::ConnectHttp2(SendInspected("")->stream, true);
  }

  static constexpr const char* kPolicy = R"(
    credentials: [{name: c, env: TOKEN, secretKeyRef: {name: vault, key: token}}]
    egress: [{hosts: [a.test], http: [{methods: [GET, POST], paths: ['/api/**']}], credential: c}])";

  EndPtr Request(const std::string& method, const std::string& path, net::Headers headers = {{"host", "a.test"}}) {
    EndPtr end = std::make_shared<End>(End{client_->OpenStream()});
    end->stream->Write({.head = net::HttpHead{.method = method, .target = path, .headers = std::move(headers)},
                        .last = method != "POST"});
    KeepReading(end);
    return end;
  }

  // The server's end of the next request.
  EndPtr Accepted() {
    RunUntil([this] { return !accepted_.empty(); });
    EndPtr end = accepted_.front();
    accepted_.pop_front();
    return end;
  }

  net::Http2ConnectionPtr client_;
  std::deque<EndPtr> accepted_;
};

TEST_F(Http2Test, StreamsAndTrailersPassBothWaysAtOnceWithTheCredentialInAndMasked) {
  const EndPtr client =
      Request("POST", "/api/chat", {{"host", "a.test"}, {"te", "trailers"}, {"key", policy::PlaceholderOf("c")}});
  const EndPtr server = Accepted();
  EXPECT_EQ(server->head.All("key").at(0), "s3cret");
  EXPECT_EQ(server->head.All("te").at(0), "trailers");
  server->stream->Write({net::HttpHead{.status = 200}, "first"});
  RunUntil([&] { return client->body == "first"; });
  const std::string large(5'000'000, 'x');
  client->stream->Write({.body = large, .last = true, .trailers = {{"sum", "1"}, {"x-http-method", "DELETE"}}});
  RunUntil([&] { return server->whole; });
  EXPECT_TRUE(server->body == large);
  EXPECT_EQ(server->trailers.size(), 1);
  server->stream->Write({.body = large, .last = true, .trailers = {{"grpc-message", "bad s3cret"}}});
  RunUntil([&] { return client->whole; });
  EXPECT_TRUE(client->body == "first" + large);
  EXPECT_EQ(client->trailers.at(0).value, "bad ******");
}

TEST_F(Http2Test, EachStreamIsJudgedAloneAndTheAllowedOnesShareAConnection) {
  const EndPtr first = Request("GET", "/api/a");
  const EndPtr first_served = Accepted();
  for (const EndPtr& refused :
       {Request("GET", "/api/a", {{"host", "b.test"}}), Request("GET", "/admin"), Request("DELETE", "/api/a")}) {
    RunUntil([&] { return refused->whole; });
    EXPECT_EQ(refused->head.status, 403);
  }
  const EndPtr second = Request("GET", "/api/b");
  EXPECT_EQ(Accepted()->head.target, "/api/b");
  EXPECT_EQ(dialled_.size(), 1);

  Allow("{}");
  RunUntil([&] { return first->whole && first_served->interruption; });
  EXPECT_EQ(first->head.status, 403);
}

TEST_F(Http2Test, ADrainingProxyServesTheFirstRequestOfANewConnectionAndThenEndsIt) {
  proxy_.Drain();
  // The proxy looks at its connections each second.
  io::Timer timer(loop_);
  bool has_looked = false;
  timer.Start(1500ms, [&has_looked] { has_looked = true; });
  RunUntil([&] { return has_looked; });
  ASSERT_TRUE(client_->accepts_streams());

  const EndPtr client = Request("GET", "/api/a");
  Accepted()->stream->Write({net::HttpHead{.status = 200}, "hello", true});
  RunUntil([&] { return client->whole && proxy_.idle(); });
  EXPECT_EQ(client->body, "hello");
}

TEST_F(Http2Test, AResetKeepsItsCodeInBothDirections) {
  const EndPtr client = Request("GET", "/api/a");
  const EndPtr server = Accepted();
  server->stream->Write({net::HttpHead{.status = 200}, "part"});
  RunUntil([&] { return client->body == "part"; });
  server->stream->Interrupt({.http2_error = 11});
  RunUntil([&] { return client->interruption.has_value(); });
  EXPECT_FALSE(client->whole);
  EXPECT_EQ(client->interruption.value_or(net::Interruption()).http2_error, 11);
  EXPECT_EQ(LastAudit()["decision"], "failed");

  const EndPtr impatient = Request("GET", "/api/b");
  const EndPtr waiting = Accepted();
  impatient->stream->Close();
  RunUntil([&] { return waiting->interruption.has_value(); });
}

// Node's fetch gives up in this way.
TEST_F(Http2Test, AClientThatResetsWithNoErrorEndsTheResponse) {
  const EndPtr client = Request("GET", "/api/a");
  const EndPtr server = Accepted();
  server->stream->Write({net::HttpHead{.status = 200}, "part"});
  RunUntil([&] { return client->body == "part"; });
  client->stream->Interrupt({.http2_error = 0});
  RunUntil([&] { return server->interruption.has_value(); });
  EXPECT_FALSE(server->stream->writable());
}

TEST_F(Http2Test, AStreamThatIsNotReadHoldsLittleAndStallsNoOther) {
  const net::HttpStreamPtr unread = client_->OpenStream();
  unread->Write(
      {.head = net::HttpHead{.method = "GET", .target = "/api/slow", .headers = {{"host", "a.test"}}}, .last = true});
  const EndPtr flooding = Accepted();
  flooding->stream->Write({net::HttpHead{.status = 200}, std::string(32 << 20, 'x'), true});
  const EndPtr other = Request("GET", "/api/quick");
  Accepted()->stream->Write({net::HttpHead{.status = 200}, std::string(8 << 20, 'y'), true});
  RunUntil([&] { return other->whole; });
  bool all_sent = false;
  flooding->stream->WhenSent([&all_sent] { all_sent = true; });
  EXPECT_FALSE(all_sent);
  flooding->stream->WhenSent([] {});
}

TEST_F(Http2Test, ASandboxHasOnlySoManyRequestsOpen) {
  Allow(kPolicy, "supervisor: {connectionsPerPod: 1}");
  const EndPtr first = Request("GET", "/api/a");
  Accepted();
  const EndPtr second = Request("GET", "/api/b");
  RunUntil([&] { return second->whole; });
  EXPECT_EQ(second->head.status, 429);
}

}  // namespace
}  // namespace proofbox::supervisor
