#include <future>

#include "lib/io/stream.h"
#include "lib/kube/transport.h"
#include "lib/net/tls.h"
#include "tests/support/loopback.h"
#include "tests/support/text.h"

namespace proofbox::kube {
namespace {

constexpr const char* kEmptyObject = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}";
constexpr const char* kChunkedHead = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

// A TLS server whose answer to each request's head is the test's own.
class HttpsTransportTest : public LoopbackTest {
 protected:
  void Serve(const io::StreamPtr& client) {
    client->ReadUntil("\r\n\r\n", 4096, [this, client](const Result<std::string>& head) {
      if (!head) return;
      heads_.push_back(*head);
      answer_(*client);
      Serve(client);
    });
  }

  void Trust(const std::string& roots, Duration timeout = 1min) {
    const Server server{Cat("https://127.0.0.1:", listener_->port(), "/gateway/"), roots};
    const auto fetch = [this] { return Credentials{.token = Cat(token_, ++fetched_)}; };
    transport_ = MakeHttpsTransport(std::make_shared<CredentialSource>(server, fetch), timeout);
  }

  Result<Reply> Await(const std::function<Result<Reply>()>& call) {
    auto reply = std::async(std::launch::async, call);
    RunUntil([&] { return reply.wait_for(0s) == std::future_status::ready; });
    return reply.get();
  }

  Result<Reply> Get() {
    return Await([this] { return transport_->Send({"GET", "/api"}); });
  }

  void SetUp() override { Trust(authority_.pem()); }

  net::Authority authority_{"a seed"};
  std::string served_host_ = "127.0.0.1", token_ = "token-";
  std::function<void(io::Stream&)> answer_ = [](io::Stream& client) { client.Write(kEmptyObject); };
  std::vector<io::StreamPtr> clients_;
  std::vector<std::string> heads_;
  int fetched_ = 0;
  io::ListenerPtr listener_ = io::Listen(loop_, Local(), [this](const io::StreamPtr& client) {
                                clients_.push_back(client);
                                authority_.Accept(client, served_host_, [this, client](const auto& shaken) {
                                  if (shaken) Serve(client);
                                });
                              }).value();
  std::unique_ptr<Transport> transport_;
};

TEST_F(HttpsTransportTest, KeepsItsConnectionAndSendsTheToken) {
  EXPECT_EQ(Get().value().body, "{}");
  EXPECT_EQ(Get().value().status, 200);
  EXPECT_EQ(clients_.size(), 1);
  EXPECT_TRUE(heads_.at(1).starts_with("GET /gateway/api HTTP/1.1\r\n"));
  EXPECT_TRUE(Contains(heads_.at(1), "Authorization:Bearer token-1"));
}

TEST_F(HttpsTransportTest, SendsNothingToAServerOfAnotherAuthorityOrName) {
  Trust(net::Authority("another seed").pem());
  EXPECT_TRUE(Contains(Get().error(), "the cluster's CA"));
  Trust("");
  EXPECT_TRUE(Contains(Get().error(), "the cluster's CA"));
  Trust(authority_.pem());
  served_host_ = "127.0.0.2";
  EXPECT_TRUE(Contains(Get().error(), "the cluster's CA"));
  EXPECT_TRUE(heads_.empty());
  served_host_ = "127.0.0.1";
  EXPECT_TRUE(Get());
}

TEST_F(HttpsTransportTest, NamesCredentialsThatItCannotUse) {
  Trust("no certificate");
  EXPECT_TRUE(Contains(Get().error(), "certificate_authority"));
  token_ = "a\r\nImpersonate-User: b";
  Trust(authority_.pem());
  EXPECT_TRUE(Contains(Get().error(), "line break"));
  EXPECT_TRUE(clients_.empty());
}

TEST_F(HttpsTransportTest, ReplacesAConnectionThatWasClosedWhileIdle) {
  EXPECT_TRUE(Get());
  clients_.at(0)->Close();
  EXPECT_EQ(Get().value().body, "{}");
  EXPECT_EQ(heads_.size(), 2);
}

TEST_F(HttpsTransportTest, AReplyThatBreaksOffHasNoStatusAndIsNotAskedForAgain) {
  EXPECT_TRUE(Get());
  answer_ = [](io::Stream& client) {
    client.Write("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{}");
    client.ShutdownSend();
  };
  EXPECT_EQ(Get().error(), "Failed to read response body");
  EXPECT_EQ(heads_.size(), 2);
}

TEST_F(HttpsTransportTest, ARefusalWithNoLengthKeepsItsStatus) {
  answer_ = [](io::Stream& client) {
    client.Write("HTTP/1.1 503 \r\n\r\nno backend");
    client.ShutdownSend();
  };
  EXPECT_EQ(Get().value().status, 503);
}

TEST_F(HttpsTransportTest, AReplyWithNoLengthIsWholeOnlyIfTlsSaysThatItEnded) {
  bool cleanly = true;
  answer_ = [&cleanly](io::Stream& client) {
    client.Write("HTTP/1.0 200 OK\r\n\r\n{}");
    cleanly ? client.ShutdownSend() : client.WhenSent([&client] { client.Close(); });
  };
  EXPECT_EQ(Get().value_or(Reply()).body, "{}");
  cleanly = false;
  EXPECT_FALSE(Get());
}

TEST_F(HttpsTransportTest, AnInterimReplyIsAnErrorAndItsConnectionIsNotUsedAgain) {
  answer_ = [](io::Stream& client) {
    client.Write("HTTP/1.1 103 Early Hints\r\n\r\n");
    client.Write(kEmptyObject);
  };
  EXPECT_EQ(Get().error(), "it sent an interim reply, 103");
  answer_ = [](io::Stream& client) { client.Write("HTTP/1.1 404 \r\nContent-Length: 0\r\n\r\n"); };
  EXPECT_EQ(Get().value().status, 404);
  EXPECT_EQ(clients_.size(), 2);
}

TEST_F(HttpsTransportTest, GivesUpOnSilence) {
  Trust(authority_.pem(), 200ms);
  answer_ = [](io::Stream&) {};
  EXPECT_TRUE(Contains(Get().error(), "no answer in time"));
}

TEST_F(HttpsTransportTest, PassesOnARefusalAndFollowsNoRedirect) {
  answer_ = [](io::Stream& client) { client.Write("HTTP/1.1 429 \r\nRetry-After: 7\r\nContent-Length: 0\r\n\r\n"); };
  EXPECT_EQ(Get().value().retry_after, 7s);
  answer_ = [](io::Stream& client) { client.Write("HTTP/1.1 307 \r\nLocation: /b\r\nContent-Length: 0\r\n\r\n"); };
  EXPECT_EQ(Get().value().status, 307);
  EXPECT_EQ(heads_.size(), 2);
}

TEST_F(HttpsTransportTest, FetchesNewCredentialsAfterA401) {
  answer_ = [](io::Stream& client) { client.Write("HTTP/1.1 401 \r\nContent-Length: 0\r\n\r\n"); };
  EXPECT_EQ(Get().value().status, 401);
  EXPECT_TRUE(Get());
  EXPECT_TRUE(Contains(heads_.at(1), "Bearer token-2"));
}

TEST_F(HttpsTransportTest, AStreamGivesEachPieceAsItComesAndEndsWhenAskedTo) {
  answer_ = [](io::Stream& client) { client.Write(Cat(kChunkedHead, "3\r\none\r\n")); };
  std::string seen;
  std::stop_source stop;
  const auto stopped = Await([&] {
    return transport_->Stream("/watch", stop.get_token(), [&](std::string_view piece) {
      seen += piece;
      loop_.Post([&] { stop.request_stop(); });
      return true;
    });
  });
  EXPECT_EQ(seen, "one");
  EXPECT_EQ(stopped.error(), "Operation canceled");

  const auto refuse = [](std::string_view) { return false; };
  EXPECT_EQ(Await([&] { return transport_->Stream("/watch", {}, refuse); }).value().status, 200);
  answer_ = [](io::Stream& client) { client.Write("HTTP/1.1 410 Gone\r\nContent-Length: 3\r\n\r\nold"); };
  EXPECT_EQ(Await([&] { return transport_->Stream("/watch", {}, refuse); }).value().body, "old");
  EXPECT_EQ(clients_.size(), 3);
}

}  // namespace
}  // namespace proofbox::kube
