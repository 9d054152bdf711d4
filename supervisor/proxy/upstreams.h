#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "lib/io/stream.h"

namespace proofbox::supervisor {

// The proxy's one seam to the outside. Callbacks run on the loop.
class Upstreams {
 public:
  using Resolved = std::function<void(Result<std::vector<IpAddress>>)>;
  using Connected = std::function<void(Result<io::StreamPtr>)>;

  virtual ~Upstreams() = default;
  virtual void Resolve(const std::string& name, Resolved done) = 0;
  virtual void Dial(const Endpoint& remote, Connected done) = 0;
};

// The name servers of /etc/resolv.conf, and plain TCP.
std::unique_ptr<Upstreams> MakeSystemUpstreams(io::Loop& loop);

}  // namespace proofbox::supervisor
