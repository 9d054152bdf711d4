// HTTP/1.1 on the caller's own thread, over connections that are kept for the next request.

#include <deque>

#include "lib/kube/server_url.h"
#include "lib/kube/transport.h"
#include "lib/net/blocking_tls.h"
#include "lib/net/http_parser.h"

namespace proofbox::kube {
namespace {

constexpr Duration kStreamPatience = 90s;  // the API server sends a bookmark each minute
constexpr Duration kLongestIdle = 60s;     // it closes a connection after 90
constexpr std::uint64_t kLongestRetryAfter = 300;

// Connections that wait for a request.
struct Pool {
  struct Idle {
    net::TlsConnection connection;
    Instant since;
  };
  Duration patience;
  std::deque<Idle> idle;
};

// One request and its reply.
struct Exchange {
  Result<Reply> Run(net::TlsConnection& connection) {
    if (const auto sent = connection.Write(request, stop); !sent) return Fail(sent.error());
    Reply reply;
    while (!parser.done()) {
      auto data = connection.Read(stop);
      // A gateway's refusal may have no length, and its status is worth more than the end of its text.
      if (!data && EndsByClosing() && (connection.ended_cleanly() || reply.status >= 400)) break;
      if (!data) return Fail(data.error());
      reply_began = true;
      while (!data->empty() && !parser.done()) {
        if (const auto fed = parser.Feed(*data, reply.body); !fed) return Fail("cannot read it: ", fed.error());
        if (parser.done() && parser.head().status < 200) parser = net::HttpParser(net::HttpParser::Kind::kResponse);
      }
      reusable = parser.done() && parser.keep_alive() && data->empty();
      reply.status = parser.head().status;
      if (on_data && reply.status == 200 && !reply.body.empty() && !on_data(std::exchange(reply.body, {}))) break;
    }
    for (const std::string_view seconds : parser.head().All("retry-after")) {
      reply.retry_after = std::chrono::seconds(std::min(ParseUnsigned(seconds).value_or(0), kLongestRetryAfter));
    }
    return reply;
  }

  bool EndsByClosing() const { return parser.has_head() && parser.framing() == net::HttpParser::Framing::kUntilClose; }

  const std::string request;
  const std::stop_token& stop;
  const Transport::OnData& on_data;
  net::HttpParser parser{net::HttpParser::Kind::kResponse};
  bool reply_began = false;
  bool reusable = false;
};

class HttpsTransport : public Transport {
 public:
  HttpsTransport(CredentialSourcePtr source, Duration patience)
      : source_(std::move(source)), url_(ServerUrl::Parse(source_->server().url)), writes_{patience} {}

  Result<Reply> Send(const Request& request) override {
    return Ask(request, request.before_watch ? watches_ : writes_, {}, {});
  }

  Result<Reply> Stream(const std::string& path, std::stop_token stop, const OnData& on_data) override {
    return Ask({"GET", path}, watches_, stop, on_data);
  }

 private:
  Result<Reply> Ask(const Request& request, Pool& pool, const std::stop_token& stop, const OnData& on_data) {
    if (!url_) return Fail(url_.error());
    const auto credentials = source_->Get();
    if (!credentials) return Fail(credentials.error());
    if (credentials->token.find_first_of("\r\n") != std::string::npos) return Fail("the token has a line break in it");
    const auto client = ClientFor(*credentials);
    if (!client) return Fail(client.error());

    Exchange exchange{Format(request, credentials->token), stop, on_data};
    const auto run = [&](net::TlsConnection& connection) {
      auto reply = exchange.Run(connection);
      if (reply && reply->status == 401) source_->Forget();
      const std::scoped_lock lock(mutex_);
      if (!reply) pool.idle.clear();  // they have most likely met the same end
      if (exchange.reusable && credentials->certificate_pem == certificate_pem_)
        pool.idle.push_back({std::move(connection), SteadyTime()});
      return reply;
    };
    if (auto kept = Take(pool)) {
      // The server may have closed it while it was idle.
      auto reply = run(*kept);
      if (reply || exchange.reply_began || kept->timed_out() || stop.stop_requested()) return reply;
    }
    auto fresh = net::TlsConnection::Dial(*client, url_->host, url_->port, pool.patience, stop);
    if (!fresh) return Fail("cannot connect to ", url_->authority, ": ", fresh.error());
    return run(*fresh);
  }

  std::string Format(const Request& request, const std::string& token) const {
    std::string text = Cat(request.method, " ", url_->prefix, request.path, " HTTP/1.1\r\nHost: ", url_->authority,
                           "\r\nAccept: application/json\r\nUser-Agent: proofbox\r\n");
    if (!token.empty()) text.append("Authorization: Bearer ").append(token).append("\r\n");
    if (!request.body.empty())
      text += Cat("Content-Type: ", request.content_type, "\r\nContent-Length: ", request.body.size(), "\r\n");
    text.append("\r\n").append(request.body);
    return text;
  }

  // A connection holds for the client certificate that it was made with.
  Result<net::TlsClient> ClientFor(const Credentials& credentials) {
    const std::scoped_lock lock(mutex_);
    if (!client_ || certificate_pem_ != credentials.certificate_pem) {
      client_ = net::TlsClient::Make(source_->server().ca_pem, {credentials.certificate_pem, credentials.key_pem});
      certificate_pem_ = credentials.certificate_pem;
      writes_.idle.clear();
      watches_.idle.clear();
    }
    return client_;
  }

  // The one used last, so that those of a burst expire.
  std::optional<net::TlsConnection> Take(Pool& pool) {
    const std::scoped_lock lock(mutex_);
    while (!pool.idle.empty() && Since(pool.idle.front().since) > kLongestIdle) pool.idle.pop_front();
    if (pool.idle.empty()) return std::nullopt;
    net::TlsConnection connection = std::move(pool.idle.back().connection);
    pool.idle.pop_back();
    return connection;
  }

  const CredentialSourcePtr source_;
  const Result<ServerUrl> url_;
  std::mutex mutex_;
  Result<net::TlsClient> client_ = Fail("not made yet");
  std::string certificate_pem_;
  Pool writes_, watches_{kStreamPatience};  // apart, so that a new watch never takes a write's warm connection
};

}  // namespace

std::unique_ptr<Transport> MakeHttpsTransport(CredentialSourcePtr source, Duration patience) {
  return std::make_unique<HttpsTransport>(std::move(source), patience);
}

}  // namespace proofbox::kube
