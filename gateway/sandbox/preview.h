#pragma once

#include "gateway/context.h"

namespace proofbox::gateway {

// A port of a Sandbox, as a request names it.
struct PortAddress {
  std::string id;
  std::uint16_t port = 0;
  bool is_in_host = false;  // and not in headers
};

// Passes a request, or a WebSocket, to a server on the pod's loopback.
Task<> ServePreview(Context& context, Call& call, PortAddress address);

}  // namespace proofbox::gateway
