#include "lib/net/blocking_tls.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <array>

#include "lib/base/system.h"
#include "lib/net/tls_codec.h"

namespace proofbox::net {
namespace {

bool Present(SSL_CTX* context, const Certificate& own) {
  const auto chain = CertificatesIn(own.chain_pem);
  const auto no_password = [](char*, int, int, void*) { return 0; };
  const Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(ReaderOf(own.key_pem).get(), nullptr, no_password, nullptr),
                            EVP_PKEY_free);
  if (chain.empty() || !key || SSL_CTX_use_certificate(context, chain[0].get()) != 1) return false;
  const auto add = [context](const Owned<X509>& issuer) { return SSL_CTX_add1_chain_cert(context, issuer.get()) == 1; };
  return std::all_of(chain.begin() + 1, chain.end(), add) && SSL_CTX_use_PrivateKey(context, key.get()) == 1 &&
         SSL_CTX_check_private_key(context) == 1;
}

// Ends whatever call is waiting on the socket.
auto InterruptOn(const std::stop_token& stop, int socket) {
  return std::stop_callback(stop, [socket] { shutdown(socket, SHUT_RDWR); });
}

Result<Descriptor> ConnectTo(const addrinfo& address, Duration patience, const std::stop_token& stop) {
  Descriptor opened(socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const auto set = [fd = opened.get()](int level, int option, const auto& value) {
    return setsockopt(fd, level, option, &value, sizeof value) == 0;
  };
  const timeval limit{patience / 1s, patience % 1s / 1us};
  if (!set(SOL_SOCKET, SO_RCVTIMEO, limit) || !set(SOL_SOCKET, SO_SNDTIMEO, limit) || !set(IPPROTO_TCP, TCP_NODELAY, 1))
    return Fail(LastSystemError());
  const auto interrupt = InterruptOn(stop, opened.get());
  do {
    if (stop.stop_requested()) return Fail("it was stopped");
    if (connect(opened.get(), address.ai_addr, address.ai_addrlen) == 0) return opened;
  } while (errno == EINTR);
  if (errno == EINPROGRESS || errno == EALREADY) return Fail(io::kNoAnswer, " in ", patience.count(), " ms");
  return Fail(LastSystemError());
}

Result<Descriptor> Connect(const std::string& host, std::uint16_t port, Duration patience,
                           const std::stop_token& stop) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), Cat(port).c_str(), &hints, &first); error != 0)
    return Fail(gai_strerror(error));
  const Owned<addrinfo> addresses(first, freeaddrinfo);
  Result<Descriptor> connected = Fail("it has no address");
  for (const addrinfo* each = first; each != nullptr && !connected; each = each->ai_next) {
    connected = ConnectTo(*each, patience, stop);
  }
  return connected;
}

}  // namespace

struct TlsClient::Context {
  Owned<SSL_CTX> tls = NewTlsContext();
};

Result<TlsClient> TlsClient::Make(const std::string& roots_pem, const Certificate& own) {
  TlsClient client;
  client.context_ = std::make_shared<Context>();
  SSL_CTX* context = client.context_->tls.get();
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_read_ahead(context, 1);  // or each record takes two system calls
  const auto roots = CertificatesIn(roots_pem);
  if (roots_pem.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else if (roots.empty()) {
    return Fail("the certificate authority is not a PEM certificate");
  }
  for (const Owned<X509>& root : roots) X509_STORE_add_cert(SSL_CTX_get_cert_store(context), root.get());
  if (!own.chain_pem.empty() && !Present(context, own))
    return Fail("cannot use the client certificate with its key: ", TakeTlsError());
  return client;
}

struct TlsConnection::State {
  // Gives the positive result of one of OpenSSL's calls.
  Result<int> Call(const std::stop_token& stop, const auto& operation) {
    const auto interrupt = InterruptOn(stop, socket.get());
    while (true) {
      ERR_clear_error();
      errno = 0;
      const int count = operation(tls.get());
      const int cause = errno;
      if (stop.stop_requested()) return Fail("it was stopped");
      if (count > 0) return count;
      if (cause != EINTR) return Fail(Explain(SSL_get_error(tls.get(), count), cause));
    }
  }

  std::string Explain(int outcome, int cause) {
    timed_out = outcome == SSL_ERROR_WANT_READ || outcome == SSL_ERROR_WANT_WRITE;
    ended_cleanly = outcome == SSL_ERROR_ZERO_RETURN;
    if (timed_out) return Cat(io::kNoAnswer, " in ", patience.count(), " ms");
    if (const long verdict = SSL_get_verify_result(tls.get()); verdict != X509_V_OK) {
      ERR_clear_error();
      return Cat("its certificate is not accepted: ", X509_verify_cert_error_string(verdict));
    }
    if (outcome == SSL_ERROR_SSL) return TakeTlsError();
    return cause == 0 ? "the peer closed the connection" : std::generic_category().message(cause);
  }

  Descriptor socket;
  Owned<SSL> tls;
  Duration patience;
  bool timed_out = false;
  bool ended_cleanly = false;
};

TlsConnection::TlsConnection(std::unique_ptr<State> state) : state_(std::move(state)) {}
TlsConnection::TlsConnection(TlsConnection&&) noexcept = default;
TlsConnection& TlsConnection::operator=(TlsConnection&&) noexcept = default;
TlsConnection::~TlsConnection() = default;

Result<TlsConnection> TlsConnection::Dial(const TlsClient& client, const std::string& host, std::uint16_t port,
                                          Duration patience, const std::stop_token& stop) {
  auto socket = Connect(host, port, patience, stop);
  if (!socket) return Fail(socket.error());
  auto state =
      std::make_unique<State>(State{std::move(*socket), {SSL_new(client.context_->tls.get()), SSL_free}, patience});
  SSL* tls = state->tls.get();
  if (tls == nullptr || !ExpectHost(tls, host) || SSL_set_fd(tls, state->socket.get()) != 1)
    return Fail(TakeTlsError());
  if (const auto shaken = state->Call(stop, SSL_connect); !shaken) return Fail(shaken.error());
  return TlsConnection(std::move(state));
}

Result<> TlsConnection::Write(std::string_view data, const std::stop_token& stop) {
  const auto write = [data](SSL* tls) { return SSL_write(tls, data.data(), static_cast<int>(data.size())); };
  return state_->Call(stop, write).map([](int) {});
}

Result<std::string_view> TlsConnection::Read(const std::stop_token& stop) {
  // On the heap, where the threads that never read have none.
  using Record = std::array<char, SSL3_RT_MAX_PLAIN_LENGTH>;
  thread_local const std::unique_ptr<Record> kRecord(new Record);
  const auto read = [](SSL* tls) { return SSL_read(tls, kRecord->data(), SSL3_RT_MAX_PLAIN_LENGTH); };
  return state_->Call(stop, read).map([](int count) { return std::string_view(kRecord->data(), count); });
}

bool TlsConnection::timed_out() const { return state_->timed_out; }
bool TlsConnection::ended_cleanly() const { return state_->ended_cleanly; }

}  // namespace proofbox::net
