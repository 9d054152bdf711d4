#pragma once

#include "lib/net/tls.h"

// TLS 1.3 between two holders of one key, with no certificates. A handshake succeeds only if the peer has the key.
namespace proofbox::net {

using KeyByName = std::function<std::string(const std::string& key_name)>;

// The key's name goes in the clear, so that the server can pick among several.
void ConnectWithKey(const io::StreamPtr& server, std::string key_name, std::string key, HandshakeDone done);
void AcceptWithKey(const io::StreamPtr& client, KeyByName key_for, HandshakeDone done);

}  // namespace proofbox::net
