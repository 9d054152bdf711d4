#include "operator/sandbox/plan_pause.h"

#include <algorithm>

#include "operator/sandbox/expiry.h"

namespace proofbox {

PausePlan PlanPause(const Sandbox& sandbox, const SandboxStatus& status, const PodFacts& facts) {
  PausePlan plan;
  if (status.state == SandboxState::kFrozen && sandbox.mode == OperatingMode::kFrozen) {
    if (!sandbox.suspend_after_frozen || !status.frozen_at) return plan;
    const TimePoint due = *status.frozen_at + *sandbox.suspend_after_frozen;
    return due <= facts.now ? PausePlan{OperatingMode::kSuspended} : PausePlan{.look_again = due};
  }
  if (status.state != SandboxState::kRunning || sandbox.mode != OperatingMode::kRunning || !status.ready_at)
    return plan;
  if (sandbox.freeze_time && *sandbox.freeze_time <= facts.now) return {OperatingMode::kFrozen, true};
  plan.look_again = sandbox.freeze_time;
  if (!sandbox.idle_timeout || !IsTrue(status.conditions, kReady)) return plan;

  const Duration period = std::clamp<Duration>(*sandbox.idle_timeout / 4, 1s, 1min);
  // Each Sandbox has its own place in the period, or all would be asked in the same second.
  const Duration offset(std::hash<std::string>()(sandbox.meta.uid) % period.count());
  const std::int64_t round = (facts.now.time_since_epoch() - offset) / period;
  plan.operation = {.kind = PodOperation::Kind::kMeasureIdleness,
                    .pod_uid = status.pod_uid,
                    .sequence = sandbox.meta.generation,
                    .round = round};
  plan.look_again = Least<TimePoint>(plan.look_again, TimePoint((round + 1) * period + offset));
  if (Succeeded(facts.last_operation, *plan.operation) && facts.last_operation->idle >= *sandbox.idle_timeout)
    plan.mode = OperatingMode::kSuspended;
  return plan;
}

}  // namespace proofbox
