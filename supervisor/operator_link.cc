#include "supervisor/operator_link.h"

#include "lib/base/log.h"
#include "lib/net/shared_key_tls.h"

namespace proofbox::supervisor {

void OperatorLink::Serve(const io::StreamPtr& stream) {
  const auto on_closed = [this](const std::string& why) {
    log::Info("the operator disconnected", {{"why", why}});
    connected_ = false;
    channel_.reset();
  };
  stream->CloseAfter(10s);
  net::AcceptWithKey(
      stream, [this](const std::string& key_id) { return wire::LinkKey(keyring_.Find(key_id)); },
      [this, stream, on_closed](const auto& proven) {
        if (!proven) return;
        stream->CancelDeadline();
        channel_ = std::make_unique<wire::Channel>(stream, wire::Channel::Handlers{handlers_.on_message, on_closed});
        connected_ = true;
        log::Info("the operator connected");
        handlers_.on_connected();
      });
}

bool OperatorLink::Send(const wire::Message& message) {
  if (channel_) channel_->Send(message);
  return channel_ != nullptr;
}

}  // namespace proofbox::supervisor
