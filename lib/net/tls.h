#pragma once

#include <memory>
#include <string>

#include "lib/io/stream.h"
#include "lib/net/certificate.h"

// TLS on a Stream. After a handshake that succeeds, the stream's reads and writes are encrypted.
namespace proofbox::net {

inline constexpr std::string_view kHttp2 = "h2";  // as a stream's inner protocol

struct TlsFailure {
  bool bad_certificate = false;  // the server's
  std::string why;
  bool was_cut_off = false;  // the connection ended, and neither side had objected
};
using HandshakeDone = std::function<void(const tl::expected<void, TlsFailure>&)>;

// Serves one certificate.
using TlsServer = std::function<void(const io::StreamPtr& client, HandshakeDone done)>;
Result<TlsServer> MakeTlsServer(const Certificate& certificate, bool with_http2 = false);

// A certificate authority that serves any host, for HTTP/1.1 or HTTP/2. The same seed gives the same key and name, so
// each replica's certificate vouches for the others' leaves too.
class Authority {
 public:
  explicit Authority(std::string_view seed);
  Authority(const Authority&) = delete;
  Authority& operator=(const Authority&) = delete;
  ~Authority();

  const std::string& pem() const;
  void Accept(const io::StreamPtr& client, const std::string& host, HandshakeDone done);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The system's roots and some more. They are loaded when first needed.
class Trust {
 public:
  explicit Trust(std::string extra_pem = "");
  Trust(Trust&&) noexcept;
  Trust& operator=(Trust&&) noexcept;
  ~Trust();

  void Connect(const io::StreamPtr& server, const std::string& host, HandshakeDone done, bool offer_http2 = false);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Fails unless the text is empty, or holds certificates and no key.
Result<> CheckBundle(const std::string& pem);

}  // namespace proofbox::net
