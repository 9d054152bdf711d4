#include "supervisor/proxy/authorize.h"

#include "lib/policy/match/addresses.h"
#include "lib/policy/read/least_privilege.h"

namespace proofbox::supervisor {
namespace {

tl::unexpected<wire::Refusal> Denial(const Rules& rules, const policy::Ruling& ruling, const std::string& what) {
  if (ruling.denied_by == nullptr) {
    return Refused(wire::kDenied, "no egress rule of SandboxPolicy ", rules.policy_name, " allows ", what);
  }
  return Refused(wire::kDenied, "rule ", ruling.denied_by->name, " of SandboxPolicy ", rules.policy_name, " denies ",
                 what);
}

OrRefusal<Permit> AuthorizeIn(const policy::Scope& scope, const Rules& rules, const RequestTarget& asked) {
  const policy::Ruling connection = scope.Connection();
  if (!connection) return Denial(rules, connection, asked.url.target.ToString());
  const policy::Protocol protocol = scope.protocol();
  const Permit whole_host{connection.allowed_by->name, "", protocol, connection.allowed_by->field};
  if (asked.is_connect()) return whole_host;
  if (protocol == policy::Protocol::kTls && !asked.url.tls)
    return tl::unexpected(WrongProtocol(whole_host, policy::Protocol::kHttp));
  if (!scope.has_request_rules) return whole_host;

  const auto path = policy::Path::Parse(policy::WithoutQuery(asked.url.path_and_query));
  if (!path) return Refused(wire::kDenied, "the path is refused, because ", path.error());
  if (!asked.evasion.empty()) return Refused(wire::kDenied, "the header ", asked.evasion, " could change the path");
  const policy::Ruling ruling = scope.Request(policy::MethodOf(asked.method), *path);
  if (!ruling) {
    auto denial = Denial(rules, ruling, asked.ToString());
    const bool can_fall_back = asked.method == policy::kWebSocket && (scope.Request(policy::MethodOf("GET"), *path) ||
                                                                      scope.Request(policy::MethodOf("POST"), *path));
    if (can_fall_back) denial.value().kind = wire::kUpgradeDenied;
    return denial;
  }
  if (asked.overrides.size() > kMostOverrides) return Refused(wire::kDenied, "it has too many method overrides");
  for (const std::string& method : asked.overrides) {
    const policy::Ruling other = scope.Request(policy::MethodOf(method), *path);
    if (!other || other.credential != ruling.credential)
      return Denial(rules, other, "the method override " + Quote(method));
  }
  return Permit{ruling.allowed_by->name, asked.url.tls ? ruling.credential : "", protocol, ruling.allowed_by->field};
}

}  // namespace

OrRefusal<Permit> AuthorizeRequest(const Rules& rules, const RequestTarget& asked,
                                   const std::optional<IpAddress>& address) {
  const policy::Host& host = asked.url.target.host;
  const policy::Scope scope = rules.policy.egress.For(asked.url.target);
  const auto at = host.address ? host.address : address;
  if (!at) {
    // An upstream proxy would resolve these by itself.
    if (!scope.allows.empty() && policy::IsLocal({.base = host})) {
      return Refused(wire::kAddressDenied, host.text, " names a local address, which no policy can allow");
    }
    return AuthorizeIn(scope, rules, asked);
  }
  auto permit = AuthorizeIn(scope.At(*at), rules, asked);
  if (permit) return permit;
  if (auto anywhere = AuthorizeIn(scope, rules, asked); !anywhere) return anywhere;
  auto refusal = Refused(wire::kAddressDenied, host.text, " is at ", at->ToString(),
                         policy::ReachOf(*at) == policy::Reach::kLocal
                             ? ", a local address that no policy can allow"
                             : ", a private address that is not in the rule's allowedCIDRs");
  refusal.value().address = at->ToString();
  return refusal;
}

OrRefusal<std::set<std::uint16_t>> AuthorizeLookup(const Rules& rules, const policy::Host& host) {
  const policy::Scope scope = rules.policy.egress.For(host);
  std::set<std::uint16_t> ports;
  for (const policy::Rule* allow : scope.allows) ports.insert(allow->ports.begin(), allow->ports.end());
  const policy::Ruling first = ports.empty() ? policy::Ruling() : scope.OnPort(*ports.begin()).Connection();
  std::erase_if(ports, [&scope](std::uint16_t port) { return !scope.OnPort(port).Connection(); });
  if (ports.empty()) return Denial(rules, first, host.text);
  return ports;
}

wire::Refusal WrongProtocol(const Permit& permit, policy::Protocol needed) {
  return {wire::kDenied, Cat("the client does not speak ", NameOf(permit.protocol),
                             ", which is all that passes here. Set ", permit.field, ".protocol to ", NameOf(needed))};
}

}  // namespace proofbox::supervisor
