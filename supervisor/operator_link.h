#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <string>

#include "lib/wire/channel.h"
#include "lib/wire/keys.h"

namespace proofbox::supervisor {

// The channel that the operator opens. The last to prove its key is the leader's, and replaces any before it.
class OperatorLink {
 public:
  OperatorLink(wire::Keyring keyring, std::function<void(const wire::Message&)> on_message)
      : keyring_(std::move(keyring)), on_message_(std::move(on_message)) {}

  void Serve(io::StreamPtr stream);

  // False if no operator is connected.
  bool Send(const wire::Message& message);

  // Safe from any thread.
  bool connected() const { return leader_ != nullptr; }

 private:
  const wire::Keyring keyring_;
  const std::function<void(const wire::Message&)> on_message_;
  std::list<std::unique_ptr<wire::Channel>> channels_;
  std::atomic<wire::Channel*> leader_ = nullptr;
};

}  // namespace proofbox::supervisor
