#include "supervisor/cluster_dns.h"

#include <utility>

#include "lib/base/text.h"
#include "lib/policy/match/addresses.h"

namespace proofbox::supervisor {

namespace {

// The first server is the cluster's, whatever its address. A public one after it is somebody else's.
bool MayBeTried(const IpAddress& address, bool first) {
  const policy::Reach reach = policy::ReachOf(address);
  return reach == policy::Reach::kLocal ? policy::IsPlainLinkLocal(address) : first || reach == policy::Reach::kPrivate;
}

}  // namespace

ClusterDns FindClusterDns(std::string_view resolv_conf) {
  ClusterDns dns;
  bool first = true;
  for (const std::string_view line : Split(resolv_conf, '\n')) {
    const auto words = Split(Trim(line), ' ');
    if (words.size() < 2) continue;
    const auto address = IpAddress::Parse(words[1]);
    if (words[0] == "nameserver" && address && MayBeTried(*address, std::exchange(first, false)))
      dns.servers.push_back(address->ToString());
    if (words[0] == "search" && words[1].find(".svc.") != std::string_view::npos) dns.zone = words[1];
  }
  return dns.zone.empty() ? ClusterDns() : dns;
}

}  // namespace proofbox::supervisor
