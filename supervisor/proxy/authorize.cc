#include "supervisor/proxy/authorize.h"

#include "lib/policy/match/addresses.h"
#include "lib/policy/read/least_privilege.h"

namespace proofbox::supervisor {
namespace {

// A policy's rules, or a Sandbox's own.
struct NamedRules {
  const policy::RuleSet& egress;
  std::string_view policy_name;  // empty for a Sandbox's
  bool of_sandbox = false;

  std::string Title() const { return of_sandbox ? "this Sandbox" : Cat("SandboxPolicy ", policy_name); }
};

tl::unexpected<wire::Refusal> Denial(const NamedRules& rules, const policy::Ruling& ruling, const std::string& what) {
  if (ruling.denied_by == nullptr) return Refused(wire::kDenied, "no egress rule of ", rules.Title(), " allows ", what);
  return Refused(wire::kDenied, "rule ", ruling.denied_by->name, " of ", rules.Title(), " denies ", what);
}

OrRefusal<Permit> AuthorizeIn(const policy::Scope& scope, const NamedRules& rules, const RequestTarget& asked) {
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

OrRefusal<Permit> AuthorizeUnder(const NamedRules& rules, const RequestTarget& asked,
                                 const std::optional<IpAddress>& address) {
  const policy::Host& host = asked.url.target.host;
  const policy::Scope scope = rules.egress.For(asked.url.target);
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

OrRefusal<std::set<std::uint16_t>> PortsUnder(const NamedRules& rules, const policy::Host& host) {
  const policy::Scope scope = rules.egress.For(host);
  std::set<std::uint16_t> ports;
  for (const policy::Rule* allow : scope.allows) ports.insert(allow->ports.begin(), allow->ports.end());
  const policy::Ruling first = ports.empty() ? policy::Ruling() : scope.OnPort(*ports.begin()).Connection();
  std::erase_if(ports, [&scope](std::uint16_t port) { return !scope.OnPort(port).Connection(); });
  if (ports.empty()) return Denial(rules, first, host.text);
  return ports;
}

}  // namespace

OrRefusal<Permit> AuthorizeRequest(const Rules& rules, const OwnRules& own, const RequestTarget& asked,
                                   const std::optional<IpAddress>& address) {
  auto permit = AuthorizeUnder({rules.policy.egress, rules.policy_name}, asked, address);
  if (!permit || !own.egress) return permit;
  auto own_permit = AuthorizeUnder({.egress = *own.egress, .of_sandbox = true}, asked, address);
  if (!own_permit) return own_permit;
  if (own_permit->credential != permit->credential) permit->credential.clear();
  if (own_permit->protocol < permit->protocol) {
    permit->protocol = own_permit->protocol;
    permit->field = "the Sandbox's " + own_permit->field;
  }
  return permit;
}

OrRefusal<std::set<std::uint16_t>> AuthorizeLookup(const Rules& rules, const OwnRules& own, const policy::Host& host) {
  auto ports = PortsUnder({rules.policy.egress, rules.policy_name}, host);
  if (!ports || !own.egress) return ports;
  const NamedRules of_sandbox{.egress = *own.egress, .of_sandbox = true};
  const auto own_ports = PortsUnder(of_sandbox, host).value_or(std::set<std::uint16_t>());
  std::erase_if(*ports, [&own_ports](std::uint16_t port) { return !own_ports.contains(port); });
  return ports->empty() ? Denial(of_sandbox, {}, host.text) : ports;
}

wire::Refusal WrongProtocol(const Permit& permit, policy::Protocol needed) {
  return {wire::kDenied, Cat("the client does not speak ", NameOf(permit.protocol),
                             ", which is all that passes here. Set ", permit.field, ".protocol to ", NameOf(needed))};
}

}  // namespace proofbox::supervisor
