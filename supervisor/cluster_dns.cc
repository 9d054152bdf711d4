#include "supervisor/cluster_dns.h"

#include "lib/base/text.h"
#include "lib/policy/match/addresses.h"

namespace proofbox::supervisor {

ClusterDns FindClusterDns(std::string_view resolv_conf) {
  ClusterDns dns;
  for (const std::string_view line : Split(resolv_conf, '\n')) {
    const auto words = Split(Trim(line), ' ');
    if (words.size() < 2) continue;
    if (words[0] == "nameserver" && dns.server.empty()) dns.server = words[1];
    if (words[0] == "search" && words[1].find(".svc.") != std::string_view::npos) dns.zone = words[1];
  }
  const auto address = IpAddress::Parse(dns.server);
  if (!address || dns.zone.empty() || policy::ReachOf(*address) == policy::Reach::kLocal) return {};
  return dns;
}

}  // namespace proofbox::supervisor
