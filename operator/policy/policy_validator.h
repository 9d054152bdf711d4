#pragma once

#include <map>
#include <mutex>

#include "lib/policy/boundary.h"
#include "operator/model/objects.h"

namespace proofbox {

// Repeats admission on stored policies, so that a bypassed webhook grants nothing. It remembers each judgement until
// the policy's spec or its boundaries change. Safe from any thread.
class PolicyValidator {
 public:
  std::shared_ptr<const StoredPolicy> Validate(const std::shared_ptr<const SandboxPolicy>& stored,
                                               const policy::Bounds& bounds);
  void Forget(const ObjectKey& key);

 private:
  struct Memory {
    std::shared_ptr<const SandboxPolicy> stored;
    std::vector<policy::BoundaryPtr> boundaries;
    std::shared_ptr<const StoredPolicy> judged;
  };

  std::mutex mutex_;
  std::map<ObjectKey, Memory> memories_;
};

}  // namespace proofbox
