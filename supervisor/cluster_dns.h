#pragma once

#include <string>
#include <string_view>

namespace proofbox::supervisor {

// The server that guards try to reach, and a name in its own zone. Empty if there is none to try.
struct ClusterDns {
  std::string server;
  std::string zone;
};

// Reads a pod's resolv.conf. A server that is not plainly the cluster's, or that could be a metadata service,
// is left out: no probe may go there.
ClusterDns FindClusterDns(std::string_view resolv_conf);

}  // namespace proofbox::supervisor
