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
  // The same if it was tried lately, without waiting.
  std::optional<Connections> Recent(const std::string& node_address);

 private:
  struct Entry {
    Connections connections;
    Instant expires;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> by_node_;
};

}  // namespace proofbox
