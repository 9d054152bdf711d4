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

  void Put(const std::string& pod, const policy::Url& url, Origin origin);
  // The one that was used last, if that is recent enough.
  std::optional<Origin> Take(const std::string& pod, const policy::Url& url, Duration longest_idle);
  void DropIdleFor(Duration time);

 private:
  struct Idle {
    policy::Url url;
    Origin origin;
    Instant since;
  };

  std::map<std::string, std::list<Idle>> by_pod_;  // the latest first
};

}  // namespace proofbox::supervisor
