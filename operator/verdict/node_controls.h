#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "lib/base/clock.h"
#include "lib/base/ip.h"
#include "lib/evidence/observation.h"

namespace proofbox {

// The control of `node-access`: whether the operator reaches what a pod must not. The addresses are the operator's own
// knowledge, never a pod's word, and a node's pods share each try. Safe from any thread.
class NodeControls {
 public:
  // It returns at once, and calls back later with whether it connected.
  using Dial = std::function<void(const Endpoint& target, std::function<void(bool)> done)>;

  NodeControls(Dial dial, std::function<void(const std::string& node)> on_change)
      : dial_(std::move(dial)), on_change_(std::move(on_change)) {}

  // Never waits. It starts new tries when they are due, and gives nothing until a node's first are over.
  std::optional<Connections> Get(const std::string& node, const std::string& address);

 private:
  struct Entry {
    std::optional<Connections> result;
    std::map<std::string, Instant> reached_at;
    Instant tried_at;
    std::size_t unfinished = 0;
  };

  void Finish(const std::string& node, const std::vector<Endpoint>& targets, const Endpoint& target, bool connected);

  const Dial dial_;
  const std::function<void(const std::string& node)> on_change_;
  std::mutex mutex_;
  std::map<std::string, Entry> by_node_;
};

}  // namespace proofbox
