#include "lib/net/http_server.h"

#include "lib/base/log.h"
#include "lib/io/asio.h"

#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

namespace proofbox::net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using io::ErrorCode;

constexpr std::size_t kSmallRequest = 16384;  // always served, so that large ones cannot crowd out a probe
constexpr std::size_t kLargeRequestsAtOnce = 4;
constexpr Duration kHandshakeTime = 10s;
constexpr Duration kIdleTime = 120s;  // longer than the API server keeps an idle connection
constexpr Duration kRequestTime = 15s;

// A connection, with or without TLS.
class Transport {
 public:
  using Done = std::function<void(ErrorCode, std::size_t)>;

  Transport(std::unique_ptr<io::Stream::Socket> socket, asio::ssl::context* tls) : socket_(std::move(socket)) {
    if (tls != nullptr) tls_.emplace(*socket_, *tls);
  }

  void Handshake(const std::function<void(ErrorCode)>& done) {
    tls_ ? tls_->async_handshake(asio::ssl::stream_base::server, done) : done({});
  }

  void ReadSome(asio::mutable_buffer buffer, Done done) {
    tls_ ? tls_->async_read_some(buffer, std::move(done)) : socket_->async_read_some(buffer, std::move(done));
  }

  void Write(asio::const_buffer buffer, Done done) {
    tls_ ? asio::async_write(*tls_, buffer, std::move(done))
         : asio::async_write(static_cast<io::Tcp::socket&>(*socket_), buffer, std::move(done));
  }

  void Close() {
    ErrorCode ignored;
    socket_->close(ignored);
  }

 private:
  std::unique_ptr<io::Stream::Socket> socket_;
  std::optional<asio::ssl::stream<io::Tcp::socket&>> tls_;
};

struct Service {
  HttpHandler handler;
  std::size_t largest_body = 0;
  std::size_t held = 0;  // bytes of unfinished requests
  std::optional<asio::ssl::context> tls;
  std::weak_ptr<asio::thread_pool> workers;
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(io::Loop& loop, io::Stream& stream, std::shared_ptr<Service> service)
      : loop_(loop),
        service_(std::move(service)),
        transport_(stream.Release(), service_->tls ? &*service_->tls : nullptr),
        deadline_(loop) {}
  ~Connection() { service_->held -= held_; }

  void Start() {
    CloseAfter(kHandshakeTime);
    transport_.Handshake([self = shared_from_this()](ErrorCode error) {
      if (!error) self->BeginRequest();
    });
  }

 private:
  void CloseAfter(Duration time) {
    deadline_.Start(time, [this] { transport_.Close(); });
  }

  void BeginRequest() {
    CloseAfter(kIdleTime);
    parser_.emplace().body_limit(service_->largest_body);
    service_->held -= std::exchange(held_, 0);
    buffer_.shrink_to_fit();
    Parse();
  }

  void Parse() {
    ErrorCode error;
    while (!error && !parser_->is_done() && buffer_.size() > 0) buffer_.consume(parser_->put(buffer_.data(), error));
    if (error && error != http::error::need_more) {
      return Reply({error == http::error::body_limit ? 413U : 400U, error.message() + "\n"}, false);
    }
    if (parser_->is_done()) return Answer();
    if (held_ > kSmallRequest && service_->held > kLargeRequestsAtOnce * service_->largest_body) {
      return Reply({503, "too many large requests\n"}, false);
    }
    transport_.ReadSome(buffer_.prepare(kSmallRequest),
                        [self = shared_from_this()](ErrorCode failed, std::size_t count) {
                          if (failed) return;
                          if (self->held_ == 0) self->CloseAfter(kRequestTime);
                          self->buffer_.commit(count);
                          self->held_ += count;
                          self->service_->held += count;
                          self->Parse();
                        });
  }

  void Answer() {
    const auto workers = service_->workers.lock();
    if (!workers) return Reply(Handle(parser_->get()), parser_->keep_alive());
    asio::post(*workers, [this, self = shared_from_this()]() mutable {
      HttpResponse response = Handle(parser_->get());
      // The last owner must be on the loop.
      loop_.Post(
          [this, self = std::move(self), response = std::move(response)] { Reply(response, parser_->keep_alive()); });
    });
  }

  HttpResponse Handle(http::request<http::string_body>& request) const {
    const std::string target(request.target());
    try {
      return service_->handler(
          {std::string(request.method_string()), target.substr(0, target.find('?')), std::move(request.body())});
    } catch (const std::exception& error) {
      log::Error("a request handler failed", {{"target", target}, {"error", error.what()}});
      return {500, "internal error\n"};
    }
  }

  void Reply(const HttpResponse& response, bool keep_alive) {
    reply_ = Cat("HTTP/1.1 ", response.status, " ", std::string(obsolete_reason(http::int_to_status(response.status))),
                 "\r\nContent-Type: ", response.content_type, "\r\nContent-Length: ", response.body.size(),
                 keep_alive ? "" : "\r\nConnection: close", "\r\n\r\n", response.body);
    transport_.Write(asio::buffer(reply_), [self = shared_from_this(), keep_alive](ErrorCode error, std::size_t) {
      if (!error && keep_alive) self->BeginRequest();
    });
  }

  io::Loop& loop_;
  std::shared_ptr<Service> service_;
  Transport transport_;
  io::Timer deadline_;
  boost::beast::flat_buffer buffer_;
  std::optional<http::request_parser<http::string_body>> parser_;
  std::size_t held_ = 0;
  std::string reply_;
};

class Server : public HttpServer {
 public:
  Server(HttpHandler handler, const HttpOptions& options)
      : service_(std::make_shared<Service>(Service{std::move(handler), options.largest_body})),
        workers_(options.workers == 0 ? nullptr : std::make_shared<asio::thread_pool>(options.workers)) {
    service_->workers = workers_;
  }

  Result<> Listen(io::Loop& loop, const Endpoint& local) {
    const auto serve = [&loop, service = service_](const io::StreamPtr& stream) {
      std::make_shared<Connection>(loop, *stream, service)->Start();
    };
    return io::Listen(loop, local, serve).map([this](io::ListenerPtr listener) { listener_ = std::move(listener); });
  }

  std::uint16_t port() const override { return listener_->port(); }

  Result<> UseCertificate(const Certificate& certificate) override {
    asio::ssl::context tls(asio::ssl::context::tls_server);
    SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
    ErrorCode error;
    tls.use_certificate_chain(asio::buffer(certificate.chain_pem), error);
    if (!error) tls.use_private_key(asio::buffer(certificate.key_pem), asio::ssl::context::pem, error);
    if (error) return Fail("cannot use the serving certificate: ", error.message());
    service_->tls.emplace(std::move(tls));
    return {};
  }

 private:
  std::shared_ptr<Service> service_;
  std::shared_ptr<asio::thread_pool> workers_;
  io::ListenerPtr listener_;
};

}  // namespace

Result<HttpServerPtr> ServeHttp(io::Loop& loop, const Endpoint& local, HttpHandler handler,
                                const HttpOptions& options) {
  const auto server = std::make_shared<Server>(std::move(handler), options);
  return (options.certificate ? server->UseCertificate(*options.certificate) : Result<>())
      .and_then([&] { return server->Listen(loop, local); })
      .map([&server] { return HttpServerPtr(server); });
}

}  // namespace proofbox::net
