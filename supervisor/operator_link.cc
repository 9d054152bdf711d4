#include "supervisor/operator_link.h"

#include "lib/base/log.h"

namespace proofbox::supervisor {

void OperatorLink::Serve(io::StreamPtr stream) {
  const auto slot = channels_.emplace(channels_.end());
  const auto on_message = [this, slot](const wire::Message& message) {
    if (wire::Channel* former = leader_.exchange(slot->get()); former != leader_) {
      channels_.remove_if([former](const auto& channel) { return channel.get() == former; });
      log::Info("the operator connected");
    }
    on_message_(message);
  };
  const auto on_closed = [this, slot](const std::string& why) {
    if (leader_ == slot->get()) {
      leader_ = nullptr;
      log::Info("the operator disconnected", {{"why", why}});
    }
    channels_.erase(slot);
  };
  *slot = std::make_unique<wire::Channel>(
      std::move(stream), [this](const std::string&, const std::string& id) { return wire::LinkKey(keyring_.Find(id)); },
      wire::Channel::Handlers{on_message, on_closed});
}

bool OperatorLink::Send(const wire::Message& message) {
  wire::Channel* leader = leader_;
  if (leader == nullptr) return false;
  // Nothing waits for these, and at rest they are nearly all that is sent.
  std::holds_alternative<wire::Repeated>(message) ? leader->SendUnhurried(message) : leader->Send(message);
  return true;
}

}  // namespace proofbox::supervisor
