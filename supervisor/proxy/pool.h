#pragma once

#include <list>
#include <map>

#include "supervisor/proxy/dialer.h"

namespace proofbox::supervisor {

// Upstream connections between requests. Pods share none, since a server may remember who signed in on one.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { DropIdleFor(0s); }

  void Put(const std::string& pod, const RequestTarget& asked, Origin origin);
  // The one that was used last, if that is recent enough. An HTTP/2 connection is shared, and stays in the pool.
  std::optional<Origin> Take(const std::string& pod, const RequestTarget& asked, Duration longest_idle);
  void DropIdleFor(Duration time);

 private:
  struct Idle {
    policy::Url url;
    bool for_http2;  // each client gets the version that the server would have agreed with it
    Origin origin;
    Instant since;
  };

  std::map<std::string, std::list<Idle>> by_pod_;  // the latest first
};

}  // namespace proofbox::supervisor
