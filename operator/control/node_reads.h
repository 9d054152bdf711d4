#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "lib/evidence/judgement.h"
#include "lib/kube/client.h"

namespace proofbox {

// An observation is judged against a read of its Node that began after it came, since the node may have rebooted.
// When many wait, one read serves them all. Safe from any thread.
class NodeReads {
 public:
  using Moment = std::uint64_t;

  explicit NodeReads(const kube::Client& client) : client_(client) {}

  Moment Now();
  kube::ApiResult<NodeFacts> After(Moment moment, const std::string& node);

  // For when nothing waits, as no later observation could use what was read.
  void Forget();

 private:
  struct Read {
    Moment began = 0;
    NodeFacts facts;
  };

  const kube::Client& client_;
  std::mutex mutex_;
  Moment last_ = 0;
  std::map<std::string, Read> by_node_;
};

}  // namespace proofbox
