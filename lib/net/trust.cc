#include <openssl/ssl.h>

#include "lib/net/tls_codec.h"

namespace proofbox::net {
namespace {

constexpr const char* kSystemRoots = "/etc/ssl/certs/ca-certificates.crt";

Owned<SSL_CTX> NewClientContext(const std::string& extra_pem) {
  Owned<SSL_CTX> context = NewTlsContext();
  X509_STORE* store = SSL_CTX_get_cert_store(context.get());
  X509_STORE_load_file(store, kSystemRoots);  // without them, only the extra ones are trusted
  for (const Owned<X509>& extra : CertificatesIn(extra_pem)) X509_STORE_add_cert(store, extra.get());
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_alpn_protos(context.get(), reinterpret_cast<const unsigned char*>(kHttp11Only.data()),
                          kHttp11Only.size());
  return context;
}

}  // namespace

struct Trust::State {
  std::string extra_pem;
  Owned<SSL_CTX> context{nullptr, SSL_CTX_free};
};

Trust::Trust(std::string extra_pem) : state_(std::make_unique<State>(State{std::move(extra_pem)})) {}
Trust::Trust(Trust&&) noexcept = default;
Trust& Trust::operator=(Trust&&) noexcept = default;
Trust::~Trust() = default;

void Trust::Connect(const io::StreamPtr& server, const std::string& host, HandshakeDone done) {
  if (!state_->context) state_->context = NewClientContext(state_->extra_pem);
  Owned<SSL> tls(SSL_new(state_->context.get()), SSL_free);
  if (!tls || !ExpectHost(tls.get(), host)) return done(tl::unexpected(TlsFailure{false, TakeTlsError()}));
  SSL_set_connect_state(tls.get());
  Handshake(server, std::move(tls), std::move(done));
}

Result<> CheckBundle(const std::string& pem) {
  if (pem.find("PRIVATE KEY") != std::string::npos)
    return Fail("it holds a private key, and every sandbox would get it");
  std::size_t begun = 0;
  for (auto at = pem.find("-----BEGIN"); at != std::string::npos; at = pem.find("-----BEGIN", at + 1)) ++begun;
  if (!pem.empty() && (begun == 0 || CertificatesIn(pem).size() != begun))
    return Fail("it is not a list of PEM certificates");
  return {};
}

}  // namespace proofbox::net
