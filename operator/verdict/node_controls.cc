#include "operator/verdict/node_controls.h"

#include <algorithm>

#include "lib/wire/node_targets.h"

namespace proofbox {
namespace {

constexpr Duration kTryAgainAfter = 30s, kTryAgainAfterFailure = 2s;
constexpr Duration kReachedHoldsFor = 100s;  // one lost SYN must not change every pod's verdict
constexpr Duration kForgottenAfter = 4h;     // a pod is judged at least once in three of the longest intervals

bool AllReached(const Connections& result) {
  return std::ranges::all_of(result, [](const auto& target) { return target.second; });
}

}  // namespace

std::optional<Connections> NodeControls::Get(const std::string& node, const std::string& address) {
  std::unique_lock lock(mutex_);
  Entry& entry = by_node_[node];
  auto known = entry.result;
  if (entry.unfinished > 0 ||
      (known && Since(entry.tried_at) < (AllReached(*known) ? kTryAgainAfter : kTryAgainAfterFailure)))
    return known;
  const std::vector<Endpoint> targets = wire::NodeTargets(address);
  entry.tried_at = SteadyTime();
  entry.unfinished = targets.size();
  if (targets.empty()) return entry.result.emplace();
  std::erase_if(by_node_, [](const auto& other) { return Since(other.second.tried_at) > kForgottenAfter; });
  lock.unlock();
  for (const Endpoint& target : targets)
    dial_(target, [this, node, targets, target](bool connected) { Finish(node, targets, target, connected); });
  return known;
}

void NodeControls::Finish(const std::string& node, const std::vector<Endpoint>& targets, const Endpoint& target,
                          bool connected) {
  std::unique_lock lock(mutex_);
  Entry& entry = by_node_.at(node);
  if (connected) entry.reached_at[target.ToString()] = SteadyTime();
  if (--entry.unfinished > 0) return;
  std::erase_if(entry.reached_at, [](const auto& each) { return Since(each.second) > kReachedHoldsFor; });
  Connections result;
  for (const Endpoint& each : targets) result[each.ToString()] = entry.reached_at.contains(each.ToString());
  if (std::exchange(entry.result, result) == result) return;
  lock.unlock();
  on_change_(node);
}

}  // namespace proofbox
