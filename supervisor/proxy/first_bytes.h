#pragma once

#include "lib/io/stream.h"
#include "supervisor/proxy/request_target.h"

namespace proofbox::supervisor {

// Waits for a client's first bytes after CONNECT, and leaves them unread. Gives whether they begin TLS. A ClientHello
// that names another host is refused, and the client is sent an alert.
void AwaitFirstBytes(const io::StreamPtr& client, const policy::Host& host,
                     std::function<void(const OrRefusal<bool>&)> done);

inline constexpr std::string_view kEstablished = "HTTP/1.1 200 Connection established\r\n\r\n";

}  // namespace proofbox::supervisor
