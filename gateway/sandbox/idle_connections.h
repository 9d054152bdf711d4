#pragma once

#include <list>

#include "lib/wire/runner_channel.h"

namespace proofbox::gateway {

// Connections to runners that have served a call and can serve another, which saves it a handshake. Each is to the one
// pod whose key it was made with.
class IdleConnections {
 public:
  // It closes any that it has no use for.
  void Keep(const std::string& pod_uid, wire::runner::ChannelPtr channel);
  // Null if there is none. Its other end may have gone.
  wire::runner::ChannelPtr Take(const std::string& pod_uid);

 private:
  struct Entry {
    std::string pod_uid;
    wire::runner::ChannelPtr channel;
  };
  std::list<Entry> newest_first_;
};

}  // namespace proofbox::gateway
