#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "lib/net/tls_codec.h"

namespace proofbox::net {
namespace {

int ChooseProtocol(SSL*, const unsigned char** chosen, unsigned char* size, const unsigned char* offered,
                   unsigned offered_size, void*) {
  const auto* ours = reinterpret_cast<const unsigned char*>(kHttp2OrHttp11.data());
  const int found = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, ours, kHttp2OrHttp11.size(),
                                          offered, offered_size);
  return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

}  // namespace

void AcceptHttp2(SSL_CTX* server) { SSL_CTX_set_alpn_select_cb(server, ChooseProtocol, nullptr); }

Result<TlsServer> MakeTlsServer(const Certificate& certificate, bool with_http2) {
  const std::shared_ptr<SSL_CTX> context = NewTlsContext();
  if (with_http2) AcceptHttp2(context.get());
  const std::vector<Owned<X509>> chain = CertificatesIn(certificate.chain_pem);
  const Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(ReaderOf(certificate.key_pem).get(), nullptr, nullptr, nullptr),
                            EVP_PKEY_free);
  if (chain.empty() || !key || SSL_CTX_use_cert_and_key(context.get(), chain[0].get(), key.get(), nullptr, 1) != 1)
    return Fail("cannot use the serving certificate: ", TakeTlsError());
  for (std::size_t i = 1; i < chain.size(); ++i) SSL_CTX_add1_chain_cert(context.get(), chain[i].get());
  return TlsServer([context](const io::StreamPtr& client, HandshakeDone done) {
    Owned<SSL> tls(SSL_new(context.get()), SSL_free);
    if (!tls) throw std::bad_alloc();
    SSL_set_accept_state(tls.get());
    Handshake(client, std::move(tls), std::move(done));
  });
}

}  // namespace proofbox::net
