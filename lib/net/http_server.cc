#include "lib/net/http_server.h"

#include "lib/base/log.h"
#include "lib/io/asio.h"
#include "lib/net/http_parser.h"
#include "lib/net/tls.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace proofbox::net {
namespace {

namespace asio = boost::asio;

constexpr std::size_t kSmallRequest = 16384;  // always served, so that large ones cannot crowd out a probe
constexpr std::size_t kLargeRequestsAtOnce = 4;
constexpr Duration kHandshakeTime = 10s;
constexpr Duration kIdleTime = 120s;  // longer than the API server keeps an idle connection
constexpr Duration kRequestTime = 15s;

struct Service {
  HttpHandler handler;
  std::size_t largest_body = 0;
  std::size_t held = 0;  // bytes of unfinished requests
  TlsServer tls;
  std::weak_ptr<asio::thread_pool> workers;
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(io::StreamPtr stream, std::shared_ptr<Service> service)
      : stream_(std::move(stream)), service_(std::move(service)) {}
  ~Connection() { service_->held -= held_; }

  void Start() {
    if (!service_->tls) return BeginRequest();
    stream_->CloseAfter(kHandshakeTime);
    service_->tls(stream_, [self = shared_from_this()](const auto& secured) {
      if (secured) self->BeginRequest();
    });
  }

 private:
  void BeginRequest() {
    stream_->CloseAfter(kIdleTime);
    parser_ = HttpParser(HttpParser::Kind::kRequest);
    service_->held -= std::exchange(held_, 0);
    Read();
  }

  void Read() {
    stream_->ReadSome([self = shared_from_this()](const Result<std::string_view>& data) {
      if (data && !data->empty()) self->Take(*data);
    });
  }

  void Take(std::string_view data) {
    if (held_ == 0) stream_->CloseAfter(kRequestTime);
    held_ += data.size();
    service_->held += data.size();
    while (!data.empty() && !parser_.done()) {
      if (const auto fed = parser_.Feed(data, body_); !fed) return Reply({400, fed.error() + "\n"}, false);
    }
    if (IsTooLarge()) return Reply({413, Cat("the body is over ", service_->largest_body, " bytes\n")}, false);
    stream_->Unread(data);
    if (parser_.done()) return Answer();
    if (held_ > kSmallRequest && service_->held > kLargeRequestsAtOnce * service_->largest_body)
      return Reply({503, "too many large requests\n"}, false);
    Read();
  }

  bool IsTooLarge() {
    const auto lengths = parser_.head().All("content-length");
    const std::uint64_t announced = lengths.empty() ? 0 : ParseUnsigned(lengths[0]).value_or(0);
    return std::max<std::uint64_t>(announced, body_.size()) > service_->largest_body;
  }

  void Answer() {
    const auto workers = service_->workers.lock();
    if (!workers) return Reply(Handle(), parser_.keep_alive());
    asio::post(*workers, [this, self = shared_from_this()]() mutable {
      HttpResponse response = Handle();
      // The last owner must be on the loop.
      stream_->loop().Post(
          [this, self = std::move(self), response = std::move(response)] { Reply(response, parser_.keep_alive()); });
    });
  }

  HttpResponse Handle() {
    const HttpHead& head = parser_.head();
    try {
      return service_->handler({head.method, head.target.substr(0, head.target.find('?')), std::exchange(body_, {})});
    } catch (const std::exception& error) {
      log::Error("a request handler failed", {{"target", head.target}, {"error", error.what()}});
      return {500, "internal error\n"};
    }
  }

  void Reply(const HttpResponse& response, bool keep_alive) {
    stream_->Write(Cat("HTTP/1.1 ", response.status, " ", ReasonOf(response.status),
                       "\r\nContent-Type: ", response.content_type, "\r\nContent-Length: ", response.body.size(),
                       keep_alive ? "" : "\r\nConnection: close", "\r\n\r\n", response.body));
    stream_->WhenSent(
        [self = shared_from_this(), keep_alive] { keep_alive ? self->BeginRequest() : self->stream_->Finish(); });
  }

  const io::StreamPtr stream_;
  const std::shared_ptr<Service> service_;
  HttpParser parser_{HttpParser::Kind::kRequest};
  std::string body_;
  std::size_t held_ = 0;
};

class Server : public HttpServer {
 public:
  Server(HttpHandler handler, const HttpOptions& options)
      : service_(std::make_shared<Service>(Service{std::move(handler), options.largest_body})),
        workers_(options.workers == 0 ? nullptr : std::make_shared<asio::thread_pool>(options.workers)) {
    service_->workers = workers_;
  }

  Result<> Listen(io::Loop& loop, const Endpoint& local) {
    const auto serve = [service = service_](const io::StreamPtr& stream) {
      std::make_shared<Connection>(stream, service)->Start();
    };
    return io::Listen(loop, local, serve).map([this](io::ListenerPtr listener) { listener_ = std::move(listener); });
  }

  std::uint16_t port() const override { return listener_->port(); }

  Result<> UseCertificate(const Certificate& certificate) override {
    return MakeTlsServer(certificate).map([this](TlsServer tls) { service_->tls = std::move(tls); });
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
