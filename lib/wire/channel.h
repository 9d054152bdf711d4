#pragma once

#include <functional>
#include <memory>
#include <string>

#include "lib/io/socket_reserve.h"
#include "lib/wire/keys.h"
#include "lib/wire/messages.h"

namespace proofbox::wire {

// Messages, one a line, between two holders of one key. Destroying the channel closes it, and no
// handler runs after that; a handler may do so.
class Channel {
 public:
  struct Handlers {
    std::function<void(const Message&)> on_message;
    std::function<void(const std::string& why)> on_closed;
  };

  // A guard's end, over TLS with its key.
  Channel(io::SocketReserve& sockets, const Endpoint& server, std::string identity, std::string key, Handlers handlers,
          Duration dial_timeout = 1s);
  // A supervisor's end.
  Channel(io::StreamPtr guard, const Keyring& keyring, Handlers handlers);
  // Either end of a stream whose peer TLS has authenticated.
  Channel(io::StreamPtr encrypted, Handlers handlers);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  // What is sent before the handshake ends waits for it.
  void Send(const Message& message);
  // Bytes that the peer has not taken yet.
  std::size_t unsent() const;

  // The client's name. It is proven once a message has come.
  const std::string& identity() const;
  const std::string& key_id() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace proofbox::wire
