#pragma once

#include <memory>
#include <optional>

#include "lib/io/stream.h"
#include "lib/net/http_head.h"

namespace proofbox::net {

// The next piece of a request or a response. An interim head comes in a part of its own.
struct HttpPart {
  std::optional<HttpHead> head;
  std::string_view body;
  bool last = false;
  Headers trailers;  // only with the last
};

// How the peer ended a stream, other than by finishing its message.
struct Interruption {
  enum class Kind {
    kClosed,        // it has finished sending, and may still be reading
    kCutShort,      // the same, without TLS's own ending
    kReset,         // or its connection failed
    kMalformed,     // what it sent cannot be read
    kNotProcessed,  // a server's word that the request had no effect
  };

  Kind kind{};
  std::string why;
  std::optional<std::uint32_t> http2_error;
};

// One request and its response, as one end of a connection has them, in any version of HTTP. It is used as an
// io::Stream is: read a part, write it elsewhere, and read again when that has been sent.
class HttpStream {
 public:
  using Received = tl::expected<HttpPart, Interruption>;
  using Reader = std::function<void(Received& received)>;

  virtual ~HttpStream() = default;

  // The part's body is valid during the call. After the last part, it calls back only if there is an interruption.
  virtual void Read(Reader reader) = 0;

  // The stream frames the body. A head has no headers that speak of one connection, but for an upgrade's and
  // `Connection: close`.
  virtual void Write(HttpPart part) = 0;
  virtual bool writable() const = 0;
  // Calls back, at once if it can, when everything is sent or nothing more can be.
  virtual void WhenSent(io::Callback callback) = 0;

  // Shows the peer the same ending, as nearly as this version of HTTP can.
  virtual void Interrupt(const Interruption& ending) = 0;
  // Gives it up at once.
  virtual void Close() = 0;

  // Whether both messages are whole, and the connection can take another request.
  virtual bool keeps_connection() const = 0;
  // For what follows a switch of protocols, which only HTTP/1 has.
  virtual io::StreamPtr connection() const = 0;

  // As io::Stream's, for this stream's share of the connection.
  virtual void AskBeforeGrowing(std::function<bool()> may_grow) = 0;
  virtual std::size_t buffered() const = 0;
  virtual std::uint64_t bytes_read() const = 0;
  virtual std::uint64_t bytes_written() const = 0;
};
using HttpStreamPtr = std::shared_ptr<HttpStream>;

}  // namespace proofbox::net
