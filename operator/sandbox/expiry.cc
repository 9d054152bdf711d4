#include "operator/sandbox/expiry.h"

namespace proofbox {

std::optional<TimePoint> ExpiryOf(const Sandbox& sandbox, const SandboxStatus& status,
                                  const std::optional<Duration>& max_ttl) {
  // A boundary that comes later does not cut short what is running. Only an edit of the spec moves the time.
  const Condition* ready = FindCondition(sandbox.status.conditions, kReady);
  if (sandbox.status.ready_at && ready != nullptr && ready->observed_generation == sandbox.meta.generation) {
    return sandbox.status.expires_at;
  }
  // A workload that never becomes Ready is running all the same, so the boundary's limit does not wait for that.
  const auto released = ParseTime(status.released_at);
  const auto start = status.ready_at || !released ? status.ready_at : std::max(*released, sandbox.meta.created);
  const auto ttl = status.ready_at ? Least(sandbox.ttl, max_ttl) : max_ttl;
  if (!start || !ttl) return sandbox.shutdown_time;
  return Least<TimePoint>(sandbox.shutdown_time, std::chrono::ceil<std::chrono::seconds>(*start + *ttl));
}

void LimitByFinish(const Sandbox& sandbox, const SandboxStatus& status, std::optional<TimePoint>& expiry) {
  if (!sandbox.ttl_after_finished || sandbox.suspended() || !IsTrue(status.conditions, kFinished)) return;
  if (status.state == SandboxState::kSuspending) return;  // it may be resuming already
  const TimePoint finished = FindCondition(status.conditions, kFinished)->since;
  expiry = Least<TimePoint>(expiry, std::chrono::ceil<std::chrono::seconds>(finished + *sandbox.ttl_after_finished));
}

std::optional<TimePoint> OwnExpiryOf(const Sandbox& sandbox, const SandboxStatus& status) {
  std::optional<TimePoint> own = sandbox.shutdown_time;
  if (sandbox.ttl && status.ready_at) own = Least<TimePoint>(own, *status.ready_at + *sandbox.ttl);
  LimitByFinish(sandbox, status, own);
  // With no time of its own, `Delete` can only mean the boundary's.
  if (!own) return sandbox.delete_on_expiry ? status.expires_at : std::nullopt;
  return std::chrono::floor<std::chrono::seconds>(*own);
}

}  // namespace proofbox
