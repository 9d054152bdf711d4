#pragma once

#include "lib/net/http_stream.h"

// HTTP/2 as HttpStreams, on libnghttp2. A request's `:authority` is its Host header.
namespace proofbox::net {

inline constexpr std::string_view kHttp2Preface = "PRI * HTTP/2.0";

// It lasts until its connection ends. A peer that floods it with streams, resets, headers or frames that need an answer
// is sent GOAWAY, and the connection is closed.
class Http2Connection {
 public:
  virtual ~Http2Connection() = default;

  // These two are a client's.
  virtual bool accepts_streams() const = 0;
  virtual HttpStreamPtr OpenStream() = 0;

  // A server's, in place of Http2Handlers::most_streams.
  virtual void AllowStreams(std::uint32_t most) = 0;

  // Takes no more streams, and closes once those that are open have ended.
  virtual void Drain() = 0;
};
using Http2ConnectionPtr = std::shared_ptr<Http2Connection>;

struct Http2Handlers {
  std::function<void(const HttpStreamPtr& stream, HttpHead request, bool has_body)> on_request;
  // With what the client did wrong, or nothing.
  std::function<void(const std::string& violation)> on_closed;
  std::uint32_t most_streams = 128;  // at once
};

Http2ConnectionPtr ServeHttp2(io::StreamPtr client, Http2Handlers handlers);
Http2ConnectionPtr ConnectHttp2(io::StreamPtr server, bool tls);

}  // namespace proofbox::net
