#pragma once

#include <map>
#include <mutex>

#include "operator/control/context.h"
#include "operator/pool/plan_pool.h"

namespace proofbox {

// Each pass sends one batch of writes, and a pool that needs more goes to the back of the queue, so pools take turns.
// Safe from any thread, with one thread at a time for each pool.
class PoolController {
 public:
  explicit PoolController(const Context& context) : context_(context) {}

  kube::ApiResult<kube::Recheck> Reconcile(const ObjectKey& key);

 private:
  struct Pace {
    int batch_size = 1;  // doubles while batches succeed, so that a full quota costs one request a try
    TimePoint status_written_at;
  };

  Pace& PaceOf(const ObjectKey& key);
  // `refusal` gets what the status should say of an error.
  kube::ApiResult<> Act(const SandboxPool& pool, const PodFacts& facts, const PoolPlan& plan,
                        std::optional<Cause>& refusal);
  kube::ApiResult<> CreateBatch(const SandboxPool& pool, const Blueprint& blueprint, int wanted);
  // Gives when to try again, if the write has to wait.
  kube::ApiResult<kube::Recheck> Publish(const SandboxPool& pool, const PoolStatus& status);

  const Context& context_;
  std::mutex mutex_;
  std::map<ObjectKey, Pace> paces_;
};

}  // namespace proofbox
