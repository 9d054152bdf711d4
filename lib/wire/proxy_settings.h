#pragma once

#include <string>
#include <vector>

#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "lib/policy/match/host.h"

namespace proofbox::wire {

// What the chart sets for every supervisor.
struct ProxySettings {
  std::optional<policy::Target> upstream_proxy;
  std::vector<policy::HostPattern> direct_hosts;
  std::vector<IpRange> direct_ranges;
  std::string extra_ca_bundle;
  std::size_t connections_per_pod = 256;
  std::size_t buffer_limit = 256 << 20;  // half of the memory limit
  Duration idle_timeout = 2min;          // between requests
  Duration silence_timeout = 1h;         // within a request, a stream or a tunnel
  Duration drain_time = 30s;
  std::vector<policy::Target> direct_egress_targets;

  // The upstream proxy that a host is reached through, or null.
  const policy::Target* ProxyFor(const policy::Host& host) const;
};

// From the chart's values: upstreamProxy, noProxy, extraCABundle, directEgressTargets and supervisor. What is absent
// keeps its default.
Result<ProxySettings> ReadProxySettings(const Json& values);

// USER:PASSWORD for the upstream proxy, from this process's environment, or the empty string.
std::string ProxyLoginFromEnvironment();

}  // namespace proofbox::wire
