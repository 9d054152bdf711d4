#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace proofbox::supervisor {

// The resolvers that guards try to reach, and a name in their own zone.
struct ClusterDns {
  std::vector<std::string> servers;
  std::string zone;
};

// Reads a pod's resolv.conf. A server that is not plainly the cluster's, or that is at a metadata service's address,
// is left out: no probe may go there.
ClusterDns FindClusterDns(std::string_view resolv_conf);

}  // namespace proofbox::supervisor
