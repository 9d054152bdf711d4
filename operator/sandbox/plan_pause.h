#pragma once

#include "operator/pod/pod_facts.h"

namespace proofbox {

// What `freezeTime`, `suspendAfterFrozen` and `idleTimeout` call for. They edit the spec, so that a user or the gateway
// resumes the Sandbox in the usual way.
struct PausePlan {
  std::optional<OperatingMode> mode;
  bool clears_freeze_time = false;
  std::optional<PodOperation> operation;
  std::optional<TimePoint> look_again;
};

PausePlan PlanPause(const Sandbox& sandbox, const SandboxStatus& status, const PodFacts& facts);

}  // namespace proofbox
