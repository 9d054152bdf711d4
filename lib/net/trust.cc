#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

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
  return context;
}

bool Expect(SSL* tls, const std::string& host) {
  if (IpAddress::Parse(host)) return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host.c_str()) == 1;
  SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  return SSL_set1_host(tls, host.c_str()) == 1 && SSL_set_tlsext_host_name(tls, host.c_str()) == 1;
}

}  // namespace

std::vector<Owned<X509>> CertificatesIn(const std::string& pem) {
  std::vector<Owned<X509>> certificates;
  const Owned<BIO> reader = ReaderOf(pem);
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr))
    certificates.emplace_back(next, X509_free);
  ERR_clear_error();
  return certificates;
}

struct Trust::State {
  std::string extra_pem;
  Owned<SSL_CTX> context{nullptr, SSL_CTX_free};
};

Trust::Trust(std::string extra_pem) : state_(std::make_unique<State>(State{std::move(extra_pem)})) {}
Trust::Trust(Trust&&) noexcept = default;
Trust& Trust::operator=(Trust&&) noexcept = default;
Trust::~Trust() = default;

void Trust::Connect(const io::StreamPtr& server, const std::string& host, HandshakeDone done, bool offer_http2) {
  if (!state_->context) state_->context = NewClientContext(state_->extra_pem);
  Owned<SSL> tls(SSL_new(state_->context.get()), SSL_free);
  if (!tls || !Expect(tls.get(), host)) return done(tl::unexpected(TlsFailure{false, TakeTlsError()}));
  const std::string_view offered = offer_http2 ? kHttp2OrHttp11 : kHttp11Only;
  SSL_set_alpn_protos(tls.get(), reinterpret_cast<const unsigned char*>(offered.data()), offered.size());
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
