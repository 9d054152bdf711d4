#pragma once

#include "lib/base/log.h"
#include "lib/io/listener.h"

namespace proofbox::guard {

// Keeps trying to listen. After a restart the workload may have taken one of the guard's ports. That costs it the
// relay, DNS or its readiness, and must not end its testing.
class PersistentListener {
 public:
  using Open = std::function<Result<io::ListenerPtr>()>;

  PersistentListener(io::Loop& loop, Open open) : open_(std::move(open)), retry_(loop) {
    if (const auto listening = Listen(); !listening) log::Warning("waiting for a port", {{"error", listening.error()}});
  }

 private:
  Result<io::ListenerPtr> Listen() {
    listener_ = open_();
    if (!listener_) retry_.Start(1s, [this] { Listen(); });
    return listener_;
  }

  const Open open_;
  io::Timer retry_;
  Result<io::ListenerPtr> listener_;
};

}  // namespace proofbox::guard
