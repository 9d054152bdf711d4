// The only file that includes cpprestsdk, which upstream has archived.

#include <utility>  // Asio 1.74 uses std::exchange without it

#include <cpprest/http_client.h>
#include <pplx/threadpool.h>

#include "lib/kube/transport.h"

namespace proofbox::kube {
namespace {

namespace ssl = boost::asio::ssl;
using web::http::client::http_client;

constexpr Duration kStreamPatience = 90s;  // the API server sends a bookmark each minute
constexpr std::size_t kIoThreads = 2;      // nothing blocks in them; the default is 40

// Runs for each new connection. What it throws fails the request.
void ConfigureTls(ssl::context& context, const Server& server, const Credentials& credentials) {
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  if (!server.ca_pem.empty()) {
    SSL_CTX_set_cert_store(context.native_handle(), X509_STORE_new());  // drops the system's roots
    context.add_certificate_authority(boost::asio::buffer(server.ca_pem));
  }
  if (!credentials.certificate_pem.empty()) {
    context.use_certificate_chain(boost::asio::buffer(credentials.certificate_pem));
    context.use_private_key(boost::asio::buffer(credentials.key_pem), ssl::context::pem);
  }
}

// A task whose exception nobody reads ends the process.
void Observe(const web::http::http_response& response) {
  response.content_ready().then([](const pplx::task<web::http::http_response>& finished) {
    try {
      finished.wait();
    } catch (const std::exception&) {  // whoever reads the body reports it
    }
  });
}

Reply ReadWhole(const web::http::http_response& response) {
  Reply reply{.status = response.status_code(), .body = response.extract_utf8string(true).get()};
  if (const auto header = response.headers().find("Retry-After"); header != response.headers().end()) {
    reply.retry_after = std::chrono::seconds(std::min<std::uint64_t>(ParseUnsigned(header->second).value_or(0), 300));
  }
  return reply;
}

class HttpsTransport : public Transport {
 public:
  HttpsTransport(CredentialSourcePtr source, Duration patience) : source_(std::move(source)), patience_(patience) {}

  Result<Reply> Send(const Request& request) override {
    return Exchange(request, writes_, patience_, pplx::cancellation_token::none(), ReadWhole);
  }

  Result<Reply> Stream(const std::string& path, std::stop_token stop, const OnData& on_data) override {
    const pplx::cancellation_token_source cancellation;
    const std::stop_callback on_stop(stop, [&cancellation] { cancellation.cancel(); });
    return Exchange({"GET", path}, watches_, kStreamPatience, cancellation.get_token(), [&](const auto& response) {
      if (response.status_code() != 200) return ReadWhole(response);
      auto body = response.body().streambuf();
      std::string data;
      // getn waits for all that it is asked for, so wait for one byte and then take what is there.
      while (body.getc().get() != decltype(body)::traits::eof()) {
        data.resize(body.in_avail());
        data.resize(body.getn(reinterpret_cast<std::uint8_t*>(data.data()), data.size()).get());
        if (on_data(data)) continue;
        cancellation.cancel();
        return Reply{200};
      }
      response.content_ready().wait();
      return Reply{200};
    });
  }

 private:
  // A pool of connections, which holds for one client certificate.
  struct Pool {
    std::optional<http_client> client;
    std::string certificate_pem;
  };

  http_client ClientFor(Pool& pool, const Credentials& credentials, Duration patience) {
    const std::scoped_lock lock(mutex_);
    if (!pool.client || pool.certificate_pem != credentials.certificate_pem) {
      web::http::client::http_client_config config;
      config.set_timeout(patience);
      config.set_max_redirects(0);  // it would send the token along
      config.set_proxy(web::web_proxy::disabled);
      config.set_ssl_context_callback([server = source_->server(), credentials](ssl::context& context) {
        ConfigureTls(context, server, credentials);
      });
      pool = {http_client(source_->server().url, config), credentials.certificate_pem};
    }
    return *pool.client;
  }

  Result<Reply> Exchange(const Request& request, Pool& pool, Duration patience, const pplx::cancellation_token& token,
                         const std::function<Reply(const web::http::http_response&)>& read) {
    const auto credentials = source_->Get();
    if (!credentials) return Fail(credentials.error());
    try {
      web::http::http_request message(request.method);
      message.set_request_uri(request.path);
      message.headers().add("Accept", "application/json");
      message.headers().add("User-Agent", "proofbox");
      if (!credentials->token.empty()) message.headers().add("Authorization", "Bearer " + credentials->token);
      if (!request.body.empty()) message.set_body(request.body, request.content_type);
      const auto response = ClientFor(pool, *credentials, patience).request(message, token).get();
      Observe(response);
      if (response.status_code() == 401) source_->Forget();
      return read(response);
    } catch (const std::exception& error) {
      return Fail(error.what());
    }
  }

  const CredentialSourcePtr source_;
  const Duration patience_;
  std::mutex mutex_;
  Pool writes_, watches_;  // apart, so that a new watch never takes a write's warm connection
};

}  // namespace

std::unique_ptr<Transport> MakeHttpsTransport(CredentialSourcePtr source, Duration patience) {
  static std::once_flag once;
  std::call_once(once, crossplat::threadpool::initialize_with_threads, kIoThreads);
  return std::make_unique<HttpsTransport>(std::move(source), patience);
}

}  // namespace proofbox::kube
