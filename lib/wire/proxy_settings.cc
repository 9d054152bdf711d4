#include "lib/wire/proxy_settings.h"

#include <nlohmann/json.hpp>

#include "lib/base/system.h"
#include "lib/base/units.h"
#include "lib/policy/match/url.h"
#include "lib/policy/read/least_privilege.h"

namespace proofbox::wire {
namespace {

Result<> AddDirect(std::string_view entry, ProxySettings& settings) {
  if (const auto range = IpRange::Parse(entry)) {
    settings.direct_ranges.push_back(*range);
    return {};
  }
  auto pattern = policy::HostPattern::Parse(entry.substr(entry.starts_with('.') ? 1 : 0));
  if (!pattern) return Fail("noProxy: ", pattern.error());
  settings.direct_hosts.push_back(*pattern);
  // As in NO_PROXY, a name covers those below it.
  if (pattern->wildcard == policy::HostPattern::Wildcard::kNone) {
    settings.direct_hosts.push_back({policy::HostPattern::Wildcard::kManyLabels, pattern->base});
  }
  return {};
}

}  // namespace

const policy::Target* ProxySettings::ProxyFor(const policy::Host& host) const {
  const bool direct =
      !upstream_proxy || std::ranges::any_of(direct_hosts, [&host](const auto& each) { return each.Matches(host); }) ||
      std::ranges::any_of(direct_ranges,
                          [&host](const IpRange& each) { return host.address && each.Contains(*host.address); });
  return direct ? nullptr : &*upstream_proxy;
}

Result<ProxySettings> ReadProxySettings(const Json& values) {
  ProxySettings settings{.extra_ca_bundle = TextAt(values, "extraCABundle")};
  if (const std::string written = TextAt(values, "upstreamProxy"); !written.empty()) {
    const auto url = policy::Url::Parse(written);
    if (!url) return Fail("upstreamProxy: ", url.error());
    if (url->tls || url->path_and_query != "/")
      return Fail(R"(upstreamProxy: write it like "http://proxy.example:3128".)");
    settings.upstream_proxy = url->target;
  }
  for (const std::string& entry : StringsAt(values, "noProxy")) {
    if (const auto added = AddDirect(entry, settings); !added) return Fail(added.error());
  }
  for (const std::string& entry : StringsAt(values, "directEgressTargets")) {
    const auto target = policy::Target::Parse(entry);
    if (!target) return Fail("directEgressTargets: ", target.error());
    if (policy::IsLocal({.base = target->host}))
      return Fail("directEgressTargets: ", Quote(entry), " is a loopback, link-local or metadata address.");
    settings.direct_egress_targets.push_back(*target);
  }
  const Json& own = At(values, "supervisor");
  if (const auto count = IntegerAt(own, "connectionsPerPod"); count > 0) settings.connections_per_pod = count;
  const Json& memory = At(own, "resources.limits.memory");
  if (const auto bytes = ParseBytes(memory.is_string() ? memory.get<std::string>() : Dump(memory)))
    settings.buffer_limit = *bytes / 2;
  for (const auto& [name, time] :
       {std::pair("idleTimeout", &settings.idle_timeout), std::pair("silenceTimeout", &settings.silence_timeout),
        std::pair("drainTime", &settings.drain_time)}) {
    if (At(own, name).is_null()) continue;
    *time = ParseDuration(TextAt(own, name)).value_or(0s);
    if (*time <= 0s) return Fail("supervisor.", name, ": must be a duration above zero, such as 30s.");
  }
  return settings;
}

std::string ProxyLoginFromEnvironment() {
  // A value that was made from a file usually ends with a newline.
  const std::string user(Trim(Environment("PROOFBOX_PROXY_USERNAME")));
  return user.empty() ? "" : Cat(user, ":", Trim(Environment("PROOFBOX_PROXY_PASSWORD")));
}

}  // namespace proofbox::wire
