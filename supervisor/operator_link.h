#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "lib/wire/channel.h"
#include "lib/wire/keys.h"

namespace proofbox::supervisor {

// The encrypted channel that the operator opens. The last to prove its key is the leader's, and replaces any before it.
class OperatorLink {
 public:
  struct Handlers {
    io::Callback on_connected;
    std::function<void(const wire::Message&)> on_message;
  };

  OperatorLink(wire::Keyring keyring, Handlers handlers)
      : keyring_(std::move(keyring)), handlers_(std::move(handlers)) {}

  void Serve(const io::StreamPtr& stream);

  // False if no operator is connected.
  bool Send(const wire::Message& message);
  std::size_t unsent() const { return channel_ ? channel_->unsent() : 0; }

  // Safe from any thread.
  bool connected() const { return connected_; }

 private:
  const wire::Keyring keyring_;
  const Handlers handlers_;
  std::unique_ptr<wire::Channel> channel_;
  std::atomic<bool> connected_ = false;
};

}  // namespace proofbox::supervisor
