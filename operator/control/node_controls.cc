#include "operator/control/node_controls.h"

#include "lib/io/stream.h"
#include "lib/wire/node_targets.h"

namespace proofbox {
namespace {

constexpr Duration kTryAgainAfter = 30s;
constexpr Duration kSharedFor = 60s;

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
  if (found == by_node_.end() || Since(found->second.tried) >= kSharedFor) return std::nullopt;
  Entry& entry = found->second;
  if (Since(entry.tried) < kTryAgainAfter || Since(entry.refused) < 1s) return entry.connections;
  entry.refused = SteadyTime();
  return std::nullopt;
}

Connections NodeControls::For(const std::string& node_address) {
  std::unique_lock lock(mutex_);
  const auto found = by_node_.find(node_address);
  if (found != by_node_.end() && Since(found->second.tried) < kTryAgainAfter) return found->second.connections;
  lock.unlock();
  Connections connections = Try(wire::NodeTargets(node_address));
  lock.lock();
  std::erase_if(by_node_, [](const auto& entry) { return Since(entry.second.tried) >= kSharedFor; });
  by_node_[node_address] = {connections, SteadyTime()};
  return connections;
}

}  // namespace proofbox
