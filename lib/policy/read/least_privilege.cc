#include "lib/policy/read/least_privilege.h"

#include <libpsl.h>

#include <algorithm>

#include "lib/policy/match/addresses.h"

namespace proofbox::policy {
namespace {

using Wildcard = HostPattern::Wildcard;

constexpr std::array kLocalNames = {"localhost",
                                    "localhost.localdomain",
                                    "ip6-localhost",
                                    "ip6-loopback",
                                    "metadata.google.internal",
                                    "metadata.goog",
                                    "metadata",
                                    "instance-data",
                                    "instance-data.ec2.internal"};
constexpr std::array kApiServerNames = {"kubernetes", "kubernetes.default", "kubernetes.default.svc",
                                        "kubernetes.default.svc.cluster.local"};
constexpr std::array<std::uint16_t, 5> kControlPlanePorts = {2379, 2380, 6443, 10250, 10255};

bool MatchesAny(const HostPattern& pattern, const auto& names) {
  return std::ranges::any_of(names, [&pattern](const char* name) { return pattern.Matches({name, std::nullopt}); });
}

bool IsPublicSuffix(const std::string& name) { return psl_is_public_suffix(psl_builtin(), name.c_str()) != 0; }

// A public suffix that the wildcard reaches below its base, as **.amazonaws.com reaches s3.amazonaws.com.
std::optional<std::string> SuffixBelow(const HostPattern& pattern) {
  static const std::vector<std::string_view> kNested = Split(
#include "nested_suffixes.inc"
      , ' ');
  const auto reached = std::ranges::find_if(kNested, [&pattern](std::string_view suffix) {
    return suffix.ends_with(pattern.base.text) && pattern.Matches({std::string(suffix), std::nullopt});
  });
  if (reached == kNested.end()) return std::nullopt;
  return std::string(*reached);
}

void CheckWildcard(const Field& field, const HostPattern& pattern) {
  const std::string& base = pattern.base.text;
  const std::string written = Quote(pattern.ToString());
  if (IsPublicSuffix(base)) {
    field.Reject(rule::kPublicWildcard, written, " matches sites that anyone can register. Name the host, such as ",
                 Quote("acme." + base), ".");
  } else if (const auto suffix = SuffixBelow(pattern)) {
    field.Reject(rule::kPublicWildcard, written, " reaches ", Quote(*suffix),
                 ", where anyone can register a site. Name each host.");
  }
}

}  // namespace

bool IsLocal(const HostPattern& pattern) {
  if (pattern.base.address) return ReachOf(*pattern.base.address) == Reach::kLocal;
  return MatchesAny(pattern, kLocalNames) || Cat(".", pattern.base.text).ends_with(".localhost");
}

void CheckLeastPrivilege(const Field& field, const HostPattern& pattern) {
  const std::string written = Quote(field.Text());
  if (pattern.wildcard == Wildcard::kAnyName) {
    return field.Reject(rule::kAnyHost, written, " matches every site. Name the hosts that the sandbox needs.");
  }
  if (IsLocal(pattern)) {
    return field.Reject(rule::kLocalAddress, written,
                        " reaches a loopback, link-local, metadata or unspecified address. Remove it.");
  }
  if (MatchesAny(pattern, kApiServerNames) || pattern.base.text.starts_with("kubernetes.default.svc.")) {
    field.Reject(rule::kControlPlane, written, " reaches the Kubernetes API server. Remove it.");
  }
  if (pattern.wildcard != Wildcard::kNone) CheckWildcard(field, pattern);
}

void CheckLeastPrivilege(const Field& field, std::uint16_t port) {
  if (std::ranges::count(kControlPlanePorts, port) > 0) {
    field.Reject(rule::kControlPlane, port, " is a port of etcd, the API server or the kubelet. Remove it.");
  }
}

void CheckLeastPrivilege(const Field& field, const IpRange& range) {
  if (TouchesLocal(range)) {
    field.Reject(rule::kLocalAddress, Quote(field.Text()),
                 " includes a loopback, link-local, metadata or unspecified address. Name a range without one.");
  }
  if (IsBroad(range)) {
    field.Reject(rule::kBroadCidr, Quote(field.Text()),
                 " opens a wide private range. Narrow it to a /16, or a /48 for IPv6, or less.");
  }
}

void CheckLeastPrivilege(const Field& field, Isolation isolation) {
  if (isolation == Isolation::kSharedKernel) {
    field.Reject(rule::kSharedKernel, "SharedKernel runs the workload on the node's own kernel. Use gVisor or Kata.");
  }
}

}  // namespace proofbox::policy
