#include "operator/control/node_reads.h"

#include <nlohmann/json.hpp>

#include "lib/kube/resources.h"

namespace proofbox {

NodeReads::Moment NodeReads::Now() {
  const std::scoped_lock lock(mutex_);
  return ++last_;
}

kube::ApiResult<NodeFacts> NodeReads::After(Moment moment, const std::string& node) {
  std::unique_lock lock(mutex_);
  if (const auto read = by_node_.find(node); read != by_node_.end() && read->second.began > moment) {
    return read->second.facts;
  }
  const Moment began = ++last_;
  lock.unlock();
  const auto stored = client_.Get(kube::kNodes, {"", node});
  if (!stored) return tl::unexpected(stored.error());
  NodeFacts facts{node, TextAt(*stored, "status.nodeInfo.bootID"), TextAt(*stored, "status.nodeInfo.kernelVersion")};
  lock.lock();
  by_node_[node] = {began, facts};
  return facts;
}

void NodeReads::Forget() {
  const std::scoped_lock lock(mutex_);
  by_node_.clear();
}

}  // namespace proofbox
