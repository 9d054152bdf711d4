#pragma once

#include <memory>

#include "supervisor/proxy/upstreams.h"

namespace proofbox::supervisor {

// Looks names up with c-ares, on the loop, at the servers of /etc/resolv.conf. No lookup waits for another.
class Resolver {
 public:
  explicit Resolver(io::Loop& loop);
  ~Resolver();

  void Resolve(const std::string& name, Upstreams::Resolved done);

 private:
  class Channel;
  std::unique_ptr<Channel> channel_;
};

}  // namespace proofbox::supervisor
