#pragma once

#include "lib/io/stream.h"
#include "supervisor/proxy/request_target.h"

namespace proofbox::supervisor {

// In some protocols the server speaks first, so a client that stays silent this long is told which field allows that.
inline constexpr Duration kTimeForFirstBytes = 30s;

// Waits for a client's first bytes after CONNECT, and leaves them unread. Gives whether they begin TLS. A ClientHello
// that names another host, or none where `needs_name`, is refused, and the client is sent an alert.
void AwaitFirstBytes(const io::StreamPtr& client, const policy::Host& host, bool needs_name,
                     std::function<void(const OrRefusal<bool>&)> done);

inline constexpr std::string_view kEstablished = "HTTP/1.1 200 Connection established\r\n\r\n";

}  // namespace proofbox::supervisor
