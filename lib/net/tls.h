#pragma once

#include <memory>
#include <string>

#include "lib/io/stream.h"

// TLS for HTTP/1.1 on a Stream. After a handshake that succeeds, the stream's reads and writes are encrypted.
namespace proofbox::net {

struct TlsFailure {
  bool bad_certificate = false;  // the server's
  std::string why;
};
using HandshakeDone = std::function<void(const tl::expected<void, TlsFailure>&)>;

// A certificate authority that serves any host. The same seed gives the same key and name, so each replica's
// certificate vouches for the others' leaves too.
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

  void Connect(const io::StreamPtr& server, const std::string& host, HandshakeDone done);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Fails unless the text is empty, or holds certificates and no key.
Result<> CheckBundle(const std::string& pem);

}  // namespace proofbox::net
