#include "lib/net/tls_codec.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <stdexcept>

namespace proofbox::net {
namespace {

// OpenSSL reads from and writes to the caller's own buffers, so an idle connection holds none.
class TlsCodec : public io::Codec {
 public:
  explicit TlsCodec(Owned<SSL> tls) : tls_(std::move(tls)) {
    BIO* bio = BIO_new(Method());
    if (bio == nullptr) throw std::bad_alloc();
    BIO_set_data(bio, this);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls_.get(), bio, bio);
  }

  // Gives whether the handshake is over, and leaves in `wire` what follows it.
  tl::expected<bool, TlsFailure> Shake(std::string_view& wire, std::string& reply) {
    Use(wire, reply);
    const int outcome = SSL_get_error(tls_.get(), SSL_do_handshake(tls_.get()));
    wire = in_;
    if (outcome == SSL_ERROR_NONE || outcome == SSL_ERROR_WANT_READ) return outcome == SSL_ERROR_NONE;
    const long verdict = SSL_get_verify_result(tls_.get());
    const std::string why = TakeTlsError();
    return tl::unexpected(
        TlsFailure{verdict != X509_V_OK, verdict != X509_V_OK ? X509_verify_cert_error_string(verdict) : why});
  }

  Result<bool> Decode(std::string_view wire, std::string& plain, std::string& reply) override {
    thread_local std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
    Use(wire, reply);
    while (!in_.empty()) {
      const int count = SSL_read(tls_.get(), record.data(), record.size());
      if (count > 0) {
        plain.append(record.data(), count);
      } else if (const int outcome = SSL_get_error(tls_.get(), count); outcome == SSL_ERROR_ZERO_RETURN) {
        return false;
      } else if (outcome != SSL_ERROR_WANT_READ) {
        return Fail(TakeTlsError());
      }
    }
    return true;
  }

  bool Encode(std::string_view plain, std::string& wire) override {
    Use({}, wire);
    const bool written = plain.empty() || SSL_write(tls_.get(), plain.data(), static_cast<int>(plain.size())) > 0;
    if (!written) ERR_clear_error();
    return written;
  }

  void End(std::string& wire) override {
    Use({}, wire);
    if (SSL_shutdown(tls_.get()) < 0) ERR_clear_error();
  }

  std::string_view inner_protocol() const override {
    const unsigned char* name = nullptr;
    unsigned size = 0;
    SSL_get0_alpn_selected(tls_.get(), &name, &size);
    return {reinterpret_cast<const char*>(name), size};
  }

 private:
  void Use(std::string_view in, std::string& out) {
    in_ = in;
    out_ = &out;
  }

  static int Read(BIO* bio, char* into, int room) {
    std::string_view& in = static_cast<TlsCodec*>(BIO_get_data(bio))->in_;
    BIO_clear_retry_flags(bio);
    if (in.empty()) BIO_set_retry_read(bio);
    const std::size_t count = in.copy(into, room);
    in.remove_prefix(count);
    return count == 0 ? -1 : static_cast<int>(count);
  }

  static int Write(BIO* bio, const char* data, int size) {
    static_cast<TlsCodec*>(BIO_get_data(bio))->out_->append(data, size);
    return size;
  }

  static const BIO_METHOD* Method() {
    static const BIO_METHOD* const kMethod = [] {
      BIO_METHOD* method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "stream");
      BIO_meth_set_read(method, Read);
      BIO_meth_set_write(method, Write);
      BIO_meth_set_ctrl(method, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
      return method;
    }();
    return kMethod;
  }

  Owned<SSL> tls_;
  std::string_view in_;
  std::string* out_ = nullptr;
};

struct PendingHandshake : std::enable_shared_from_this<PendingHandshake> {
  void Step(std::string_view wire) {
    std::string reply;
    const auto over = codec->Shake(wire, reply);
    stream->Write(reply);
    if (!over) return done(tl::unexpected(over.error()));
    if (*over) {
      stream->Unread(wire);
      return done(stream->SetCodec(std::move(codec)).map_error([](const std::string& why) {
        return TlsFailure{false, why};
      }));
    }
    stream->ReadSome([self = shared_from_this()](const Result<std::string_view>& data) {
      if (data && !data->empty()) return self->Step(*data);
      self->done(tl::unexpected(TlsFailure{false, data ? "the peer closed the connection" : data.error(), true}));
    });
  }

  io::StreamPtr stream;
  std::unique_ptr<TlsCodec> codec;
  HandshakeDone done;
};

}  // namespace

Owned<SSL_CTX> NewTlsContext() {
  Owned<SSL_CTX> context(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  if (!context) throw std::runtime_error("cannot set up TLS: " + TakeTlsError());
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);  // tickets need no memory
  return context;
}

void Handshake(const io::StreamPtr& stream, Owned<SSL> tls, HandshakeDone done) {
  const auto handshake = std::make_shared<PendingHandshake>();
  handshake->stream = stream;
  handshake->codec = std::make_unique<TlsCodec>(std::move(tls));
  handshake->done = std::move(done);
  handshake->Step({});
}

}  // namespace proofbox::net
