#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "operator/control/context.h"
#include "operator/control/node_controls.h"
#include "operator/control/supervisor_links.h"

namespace proofbox {

// Judges what supervisors observed, and withdraws a pass that has gone stale or void. A guard is released only after
// the verdict is stored on its pod. Safe from any thread, with one thread at a time for each pod.
class Verifier {
 public:
  using AskForRetest = std::function<void(const ObjectKey& policy, const wire::Retest& retest)>;

  Verifier(const Context& context, AskForRetest ask_for_retest)
      : context_(context), ask_for_retest_(std::move(ask_for_retest)) {}

  // Gives the pod that now waits for Reconcile, unless it could be answered at once.
  std::optional<ObjectKey> Submit(const ObjectKey& policy, const wire::Observed& observed,
                                  SupervisorLinks::Reply reply);

  // Whether the stored verdict is a pass that was judged from this observation, with all else as it is now. If so,
  // it counts as a test. It never blocks.
  bool StillPasses(const ObjectKey& policy, const wire::Repeated& repeated);

  kube::ApiResult<kube::Recheck> Reconcile(const ObjectKey& key);

  // Since this leader last heard a test of the pod that it could judge.
  Duration AgeOfEvidence(const ObjectKey& key);

 private:
  struct Submission {
    wire::Observed observed;
    SupervisorLinks::Reply reply;
  };

  // What this leader has heard of a pod.
  struct Memory {
    std::string uid;
    std::atomic<Instant> heard = SteadyTime();
    Duration interval{};      // then, since the guard may not have heard of a shorter one yet
    std::string fingerprint;  // of all that the stored verdict was judged from; written under the lock
  };

  Memory& MemoryOf(const Pod& pod);
  std::string Fingerprint(const Pod& pod, const std::string& observation_digest, const Connections& node_control) const;
  kube::ApiResult<wire::Decision> Decide(const Pod& cached, const Observation& observation, Memory& memory);
  kube::ApiResult<kube::Recheck> Watch(const Pod& pod, const Memory& memory) const;
  kube::ApiResult<Pod> Store(const Pod& pod, const PodVerdict& verdict) const;

  const Context& context_;
  const AskForRetest ask_for_retest_;
  NodeControls node_controls_;
  std::mutex mutex_;
  std::map<ObjectKey, Submission> waiting_;
  std::map<ObjectKey, Memory> memories_;  // an entry belongs to the thread that has its pod, but for StillPasses
};

}  // namespace proofbox
