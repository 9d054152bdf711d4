#include <openssl/sha.h>
#include <openssl/ssl.h>

#include <array>
#include <map>
#include <stdexcept>

#include "lib/base/crypto.h"
#include "lib/net/tls_codec.h"

namespace proofbox::net {
namespace {

constexpr std::size_t kMostLeaves = 1024;
constexpr std::chrono::days kLeafLifetime(7), kLeafReuse(1);
// A running process keeps the certificate that it loaded, so it must outlast any sandbox.
constexpr std::chrono::days kAuthorityLifetime(3650);

// RFC 5915's form of a P-256 key, from which OpenSSL works out the public half.
Owned<EVP_PKEY> KeyFrom(std::string_view seed) {
  using namespace std::string_literals;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> scalar{};
  SHA256(reinterpret_cast<const unsigned char*>(seed.data()), seed.size(), scalar.data());
  scalar[0] &= 0x7f;  // below the curve's order
  const std::string der = "\x30\x31\x02\x01\x01\x04\x20"s + std::string(scalar.begin(), scalar.end()) +
                          "\xa0\x0a\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07"s;
  const auto* bytes = reinterpret_cast<const unsigned char*>(der.data());
  return {d2i_PrivateKey(EVP_PKEY_EC, nullptr, &bytes, std::ssize(der)), EVP_PKEY_free};
}

}  // namespace

struct Authority::State {
  X509* LeafFor(const std::string& host) {
    if (leaves.size() >= kMostLeaves || WallTime() - leaves_since > kLeafReuse) {
      leaves.clear();
      leaves_since = WallTime();
    }
    auto& leaf = leaves.try_emplace(host, nullptr, X509_free).first->second;
    if (!leaf)
      leaf = Issue(
          {"Proofbox supervisor", leaf_key.get(), WallTime() + kLeafLifetime, {host}, certificate.get(), key.get()});
    return leaf.get();
  }

  Owned<EVP_PKEY> key;
  Owned<X509> certificate;
  std::string pem;
  Owned<EVP_PKEY> leaf_key = NewKey();
  Owned<SSL_CTX> context = NewTlsContext();
  std::map<std::string, Owned<X509>> leaves;
  TimePoint leaves_since;
};

Authority::Authority(std::string_view seed) {
  Owned<EVP_PKEY> key = KeyFrom(seed);
  const std::string name = "Proofbox sandbox CA " + Digest({"name", seed}).substr(0, 12);
  Owned<X509> certificate = Issue({name.c_str(), key.get(), WallTime() + kAuthorityLifetime});
  if (!certificate) throw std::runtime_error("cannot make the certificate authority: " + TakeTlsError());
  std::string text = PemOf(certificate.get());
  state_ = std::make_unique<State>(State{std::move(key), std::move(certificate), std::move(text)});
  AcceptHttp2(state_->context.get());
  SSL_CTX_set_num_tickets(state_->context.get(), 1);
}

Authority::~Authority() = default;

const std::string& Authority::pem() const { return state_->pem; }

void Authority::Accept(const io::StreamPtr& client, const std::string& host, HandshakeDone done) {
  Owned<SSL> tls(SSL_new(state_->context.get()), SSL_free);
  X509* leaf = state_->LeafFor(host);
  if (!tls || leaf == nullptr || SSL_use_cert_and_key(tls.get(), leaf, state_->leaf_key.get(), nullptr, 1) != 1) {
    return done(tl::unexpected(TlsFailure{false, "cannot make a certificate: " + TakeTlsError()}));
  }
  SSL_set_accept_state(tls.get());
  Handshake(client, std::move(tls), std::move(done));
}

}  // namespace proofbox::net
