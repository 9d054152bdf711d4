#pragma once

#include <deque>
#include <map>

#include "lib/net/http2.h"
#include "lib/net/tls.h"
#include "supervisor/proxy/authorize.h"
#include "supervisor/proxy/upstreams.h"

namespace proofbox::supervisor {

// A connection to the host that a client asked for.
struct Origin {
  io::StreamPtr stream;
  std::optional<IpAddress> address;  // unknown behind an upstream proxy
  bool takes_whole_urls = false;     // it is that proxy itself
  net::Http2ConnectionPtr http2;     // once that has taken the stream over
};

// Resolves a name once, and dials only the answers that the rules allow. It must outlast what it begins.
class Dialer {
 public:
  using Done = std::function<void(OrRefusal<Origin>)>;

  struct DialRequest {
    std::string pod;
    RequestTarget asked;         // which the rules allow, but for its address
    std::weak_ptr<void> wanted;  // the work stops once this has gone
    Done done;
  };

  Dialer(Upstreams& upstreams, const Rules& rules, const OwnRulesByPod& own_rules)
      : upstreams_(upstreams), rules_(rules), own_rules_(own_rules) {}

  void SetExtraRoots(const std::string& pem) { trust_ = net::Trust(pem); }
  // USER:PASSWORD for the upstream proxy, or empty.
  void SetProxyLogin(std::string_view login);
  // The same as that proxy is sent it.
  const std::string& encoded_proxy_login() const { return encoded_proxy_login_; }

  void Open(DialRequest request);

 private:
  class Attempt;
  struct Lookups {
    int running = 0;
    std::deque<std::shared_ptr<Attempt>> waiting;
  };

  // A pod has only a few lookups under way, so that its slow names do not hold up another's.
  void RunLookups(const std::string& pod);

  Upstreams& upstreams_;
  const Rules& rules_;
  const OwnRulesByPod& own_rules_;
  net::Trust trust_;
  std::string encoded_proxy_login_;
  std::map<std::string, Lookups> lookups_;
};

}  // namespace proofbox::supervisor
