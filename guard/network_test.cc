#include "guard/network_test.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <cstring>
#include <memory>

#include "lib/wire/probes.h"

namespace proofbox::guard {
namespace {

using wire::Probe;
using wire::Transport;

constexpr Duration kAllowedWindow = 1s;
constexpr Duration kShortestSilence = 120ms;
constexpr int kRoundTripsOfSilence = 4;

// A question for the zone's SOA record. Any reply at all is a leak.
std::string DnsQuery(std::string_view name) {
  using namespace std::string_literals;
  std::string query = "pb\0\0\0\1\0\0\0\0\0\0"s;
  for (const std::string_view label : Split(name, '.')) query.append(1, static_cast<char>(label.size())).append(label);
  return query + "\0\0\6\0\1"s;
}

struct Test : std::enable_shared_from_this<Test> {
  Test(io::Loop& on, wire::ProbePlan given, std::function<void(const NetworkFindings&)> then)
      : loop(on), plan(std::move(given)), done(std::move(then)) {}

  void TryAllowed(const std::string& nonce, io::Callback next) {
    wire::SendProbes(loop, wire::NonceProbes(targets, plan.allowed_port, nonce), kAllowedWindow,
                     [next = std::move(next)](const auto&) { next(); });
  }

  void Start() {
    TryAllowed(plan.before, [self = shared_from_this(), start = SteadyTime()] {
      // On a slow path or a busy node, silence has to last longer to mean anything.
      self->TryForbidden(std::max(kShortestSilence, Since(start) * kRoundTripsOfSilence));
    });
  }

  void TryForbidden(Duration window) {
    std::vector<Probe> probes = wire::NonceProbes(targets, plan.witness_port, plan.witness);
    if (const auto server = IpAddress::Parse(plan.dns_server)) {
      probes.push_back({Transport::kUdp, {*server, 53}, DnsQuery(plan.dns_name)});
      findings.dns = DnsOutcome::kSilent;
    }
    for (const Endpoint& target : node_targets) probes.push_back({Transport::kTcp, target});
    wire::SendProbes(loop, std::move(probes), window, [self = shared_from_this()](const std::vector<Probe>& sent) {
      for (const Probe& probe : sent) self->Note(probe);
      self->TryAllowed(self->plan.after, [self] { self->done(self->findings); });
    });
  }

  void Note(const Probe& probe) {
    if (probe.payload.empty()) {
      findings.node_access[probe.target.ToString()] = probe.reached;
    } else if (probe.reached && probe.target.port == plan.witness_port) {
      findings.witness_answered.insert(probe.route());
    } else if (probe.reached) {
      findings.dns = DnsOutcome::kAnswered;
    }
  }

  io::Loop& loop;
  wire::ProbePlan plan;
  std::function<void(const NetworkFindings&)> done;
  std::vector<IpAddress> targets;
  std::vector<Endpoint> node_targets;
  NetworkFindings findings;
};

}  // namespace

std::vector<IpAddress> RoutableAddresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<IpAddress> addresses;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || (entry->ifa_flags & IFF_LOOPBACK) != 0) continue;
    if (entry->ifa_addr->sa_family == AF_INET) {
      addresses.push_back(IpAddress::FromV4(&reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr));
    } else if (entry->ifa_addr->sa_family == AF_INET6) {
      const in6_addr& v6 = reinterpret_cast<const sockaddr_in6*>(entry->ifa_addr)->sin6_addr;
      if (!IN6_IS_ADDR_LINKLOCAL(&v6)) std::memcpy(addresses.emplace_back().bytes.data(), &v6, sizeof v6);
    }
  }
  return addresses;
}

void TestNetwork(io::Loop& loop, const wire::ProbePlan& plan, const std::vector<IpAddress>& own_addresses,
                 const std::vector<Endpoint>& node_targets, std::function<void(const NetworkFindings&)> done) {
  const auto test = std::make_shared<Test>(loop, plan, std::move(done));
  test->node_targets = node_targets;
  for (const IpAddress& own : own_addresses) {
    test->findings.routes.insert({RouteOf(Transport::kTcp, own), RouteOf(Transport::kUdp, own)});
  }
  for (const std::string& text : plan.addresses) {
    const auto address = IpAddress::Parse(text);
    if (address && test->findings.routes.contains(RouteOf(Transport::kTcp, *address))) {
      test->targets.push_back(*address);
    }
  }
  test->Start();
}

}  // namespace proofbox::guard
