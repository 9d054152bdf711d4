#include "lib/net/shared_key_tls.h"

#include <openssl/ssl.h>

#include "lib/net/tls_codec.h"

namespace proofbox::net {
namespace {

// What OpenSSL's callbacks need, for the length of one handshake.
struct Keys {
  std::string client_key_name;
  KeyByName key_for;
};

unsigned CopyKey(SSL* tls, const std::string& name, unsigned char* into, unsigned room) {
  return static_cast<const Keys*>(SSL_get_app_data(tls))->key_for(name).copy(reinterpret_cast<char*>(into), room);
}

unsigned GiveClientKey(SSL* tls, const char* /*hint*/, char* name, unsigned name_room, unsigned char* key,
                       unsigned key_room) {
  const std::string& own = static_cast<const Keys*>(SSL_get_app_data(tls))->client_key_name;
  name[own.copy(name, name_room - 1)] = '\0';
  return CopyKey(tls, own, key, key_room);
}

unsigned GiveServerKey(SSL* tls, const char* name, unsigned char* key, unsigned key_room) {
  return CopyKey(tls, name, key, key_room);
}

Owned<SSL_CTX> NewSharedKeyContext() {
  Owned<SSL_CTX> context = NewTlsContext();
  SSL_CTX_set_min_proto_version(context.get(), TLS1_3_VERSION);
  SSL_CTX_set_ciphersuites(context.get(), "TLS_AES_128_GCM_SHA256");  // these callbacks imply SHA-256
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_psk_client_callback(context.get(), GiveClientKey);
  SSL_CTX_set_psk_server_callback(context.get(), GiveServerKey);
  return context;
}

void Shake(const io::StreamPtr& stream, void (*set_side)(SSL*), Keys keys, HandshakeDone done) {
  static const Owned<SSL_CTX> kContext = NewSharedKeyContext();
  Owned<SSL> tls(SSL_new(kContext.get()), SSL_free);
  if (!tls) throw std::bad_alloc();
  const auto kept = std::make_shared<Keys>(std::move(keys));
  SSL_set_app_data(tls.get(), kept.get());
  set_side(tls.get());
  // With no roots to trust, this refuses a server that offers a certificate in place of the key.
  if (SSL_is_server(tls.get()) == 0) SSL_set_verify(tls.get(), SSL_VERIFY_PEER, nullptr);
  Handshake(stream, std::move(tls), [kept, done = std::move(done)](const auto& outcome) { done(outcome); });
}

}  // namespace

void ConnectWithKey(const io::StreamPtr& server, std::string key_name, std::string key, HandshakeDone done) {
  Shake(server, SSL_set_connect_state,
        {std::move(key_name), [key = std::move(key)](const std::string&) { return key; }}, std::move(done));
}

void AcceptWithKey(const io::StreamPtr& client, KeyByName key_for, HandshakeDone done) {
  Shake(client, SSL_set_accept_state, {"", std::move(key_for)}, std::move(done));
}

}  // namespace proofbox::net
