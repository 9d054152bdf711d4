#include "operator/control/node_controls.h"

#include "lib/io/stream.h"
#include "lib/wire/node_targets.h"

namespace proofbox {
namespace {

constexpr Duration kSharedFor = 30s;

Connections Try(const std::vector<Endpoint>& targets) {
  Connections connections;
  io::Loop loop;
  std::size_t waiting = targets.size();
  for (const Endpoint& target : targets) {
    io::Dial(loop, target, 1s, [&](const Result<io::StreamPtr>& stream) {
      connections[target.ToString()] = stream.has_value();
      if (--waiting == 0) loop.Stop();
    });
  }
  if (waiting > 0) loop.Run();
  return connections;
}

}  // namespace

std::optional<Connections> NodeControls::Recent(const std::string& node_address) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_node_.find(node_address);
  if (found == by_node_.end() || found->second.expires <= SteadyTime()) return std::nullopt;
  return found->second.connections;
}

Connections NodeControls::For(const std::string& node_address) {
  if (const auto recent = Recent(node_address)) return *recent;
  Connections connections = Try(wire::NodeTargets(node_address));
  const std::scoped_lock lock(mutex_);
  std::erase_if(by_node_, [now = SteadyTime()](const auto& entry) { return entry.second.expires <= now; });
  by_node_[node_address] = {connections, SteadyTime() + kSharedFor};
  return connections;
}

}  // namespace proofbox
