#pragma once

#include <string>

#include "lib/io/stream.h"

namespace proofbox::wire {

struct RefusalKind {
  const char* status;
  const char* error;  // a proxy error type of RFC 9209
};

inline constexpr RefusalKind kBadRequest{"400 Bad Request", "http_request_error"};
inline constexpr RefusalKind kDenied{"403 Forbidden", "http_request_denied"};
inline constexpr RefusalKind kAddressDenied{"403 Forbidden", "destination_ip_prohibited"};
inline constexpr RefusalKind kNotATunnel{"501 Not Implemented", "http_request_error"};
inline constexpr RefusalKind kLookupFailed{"502 Bad Gateway", "dns_error"};
inline constexpr RefusalKind kUpstreamUnreachable{"502 Bad Gateway", "destination_unavailable"};
inline constexpr RefusalKind kUnavailable{"503 Service Unavailable", "proxy_internal_error"};

// Proofbox's own answer to a client in a sandbox.
struct Refusal {
  RefusalKind kind;
  std::string reason;
  std::string request;
  std::string policy;
};

// Sends it and ends the connection. Clients seldom show the body of a failed CONNECT, so a header has the
// reason too.
void Refuse(io::Stream& client, const Refusal& refusal);

}  // namespace proofbox::wire
