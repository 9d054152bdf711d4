#pragma once

#include <functional>
#include <memory>
#include <string>

#include "lib/io/stream.h"
#include "lib/wire/messages.h"

namespace proofbox::wire {

// Messages between two holders of one key. Destroying the channel closes it, and no
// handler runs after that; a handler may do so.
class Channel {
 public:
  struct Handlers {
    std::function<void(const Message&)> on_message;
    std::function<void(const std::string& why)> on_closed;
  };
  using KeyLookup = std::function<std::string(const std::string& identity, const std::string& key_id)>;

  // The client's end.
  Channel(io::Loop& loop, const Endpoint& server, std::string identity, std::string key, Handlers handlers,
          Duration dial_timeout = 1s);
  // The server's end.
  Channel(io::StreamPtr stream, KeyLookup key_for, Handlers handlers);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  // What is sent before the handshake ends waits for it.
  void Send(const Message& message);
  // It goes with the next that is sent, or a moment later. Many that share a packet cost both ends much less.
  void SendUnhurried(const Message& message);

  // The client's name. It is proven once a message has come.
  const std::string& identity() const;
  const std::string& key_id() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace proofbox::wire
