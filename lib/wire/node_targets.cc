#include "lib/wire/node_targets.h"

#include "lib/base/system.h"
#include "lib/policy/match/addresses.h"

namespace proofbox::wire {

std::vector<Endpoint> NodeTargets(const std::string& node_address) {
  constexpr std::uint16_t kKubeletPort = 10250;
  std::vector<Endpoint> targets;
  const auto add = [&targets](const std::string& host, std::uint64_t port) {
    const auto address = IpAddress::Parse(host);
    if (!address || policy::ReachOf(*address) == policy::Reach::kLocal || port == 0 || port > UINT16_MAX) return;
    targets.push_back({*address, static_cast<std::uint16_t>(port)});
  };
  add(node_address, kKubeletPort);
  add(Environment("KUBERNETES_SERVICE_HOST"), ParseUnsigned(Environment("KUBERNETES_SERVICE_PORT")).value_or(0));
  return targets;
}

}  // namespace proofbox::wire
