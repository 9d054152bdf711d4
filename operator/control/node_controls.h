#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "lib/base/clock.h"
#include "lib/evidence/observation.h"

namespace proofbox {

// The control arm of `node-access`: whether the operator reaches what a pod must not. The addresses are the
// operator's own knowledge, never a pod's word. Safe from any thread.
class NodeControls {
 public:
  // Pods share a result for a while. Getting a new one blocks for up to a second.
  Connections For(const std::string& node_address);
  // The same if it was tried lately, without waiting. When a new try is due, one caller a second gets nothing, and
  // should call For. The others are served a while longer, or every pod of the node would queue at once.
  std::optional<Connections> Recent(const std::string& node_address);

 private:
  struct Entry {
    Connections connections;
    Instant tried, refused{};
  };

  std::mutex mutex_;
  std::map<std::string, Entry> by_node_;
};

}  // namespace proofbox
