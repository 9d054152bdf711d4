#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "operator/control/context.h"

namespace proofbox {

// Gives a Sandbox exactly one pod. Safe from any thread, with one thread at a time for each Sandbox.
class PodBinder {
 public:
  explicit PodBinder(const Context& context) : context_(context) {}

  // Claims a warm pod, or else one that is starting, or else starts one. The cache has the pod when this succeeds.
  kube::ApiResult<> Bind(const Sandbox& sandbox, const Blueprint& blueprint);

  // For a Sandbox that needs no pod now: finds out what became of a write whose reply was lost.
  kube::ApiResult<> Settle(const ObjectKey& sandbox);
  // For one that is gone.
  void Forget(const ObjectKey& sandbox);

 private:
  // A write that is safe to repeat: a claim has a version precondition, and a cold pod has a fixed name.
  struct Attempt {
    std::string sandbox_uid;
    ObjectKey pod;
    std::function<kube::ApiResult<Json>()> write;
    std::optional<ObjectKey> pool;  // whose warm pods would fit
    bool is_warm = false;
  };

  Attempt Choose(const Sandbox& sandbox, const Blueprint& blueprint) const;
  PodPtr FindInPool(const SandboxPool& pool, const Sandbox& sandbox, const Blueprint& blueprint) const;

  const Context& context_;
  std::mutex mutex_;
  // An attempt stays until its outcome is known. Until then its Sandbox tries no other pod, and no other
  // Sandbox tries its pod.
  std::map<ObjectKey, Attempt> attempts_;
};

}  // namespace proofbox
