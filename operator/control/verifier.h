#pragma once

#include <map>
#include <mutex>

#include "operator/control/context.h"
#include "operator/control/supervisor_links.h"

namespace proofbox {

// Judges what supervisors observed. A guard is released only after the verdict is stored on its pod.
// Safe from any thread, with one thread at a time for each pod.
class Verifier {
 public:
  explicit Verifier(const Context& context) : context_(context) {}

  // Gives the pod that now waits for Reconcile, unless it could be answered at once.
  std::optional<ObjectKey> Submit(const ObjectKey& policy, const wire::Observed& observed,
                                  SupervisorLinks::Reply reply);

  kube::ApiResult<kube::Recheck> Reconcile(const ObjectKey& pod);

 private:
  struct Submission {
    ObjectKey policy;
    wire::Observed observed;
    SupervisorLinks::Reply reply;
  };

  kube::ApiResult<wire::Decision> Decide(const ObjectKey& key, const Submission& submission) const;

  const Context& context_;
  std::mutex mutex_;
  std::map<ObjectKey, Submission> waiting_;
};

}  // namespace proofbox
