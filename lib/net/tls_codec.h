#pragma once

// For this folder's sources, which use OpenSSL directly.

#include "lib/net/tls.h"
#include "lib/net/x509.h"

namespace proofbox::net {

// As ALPN lists them.
inline constexpr std::string_view kHttp11Only = "\x08http/1.1", kHttp2OrHttp11 = "\x02h2\x08http/1.1";

std::vector<Owned<X509>> CertificatesIn(const std::string& pem);

// With what clients and servers have in common. Throws if it cannot be made.
Owned<SSL_CTX> NewTlsContext();

// Lets a client choose it.
void AcceptHttp2(SSL_CTX* server);

// `tls` has been told which side it is.
void Handshake(const io::StreamPtr& stream, Owned<SSL> tls, HandshakeDone done);

}  // namespace proofbox::net
