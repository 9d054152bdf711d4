#include "operator/control/context.h"

#include <nlohmann/json.hpp>

#include "lib/api/reasons.h"
#include "lib/kube/resources.h"

namespace proofbox {
namespace {

// With none, the pod's object would go before its processes have.
constexpr std::chrono::seconds kGraceAfterBreach(1);

// These come and go in ordinary work, and an event for each would cost more writes than the work itself.
bool IsRoutine(const std::string& why) {
  constexpr std::array kRoutine = {reason::kFilling,  reason::kPoolFull,           reason::kNoPod,
                                   reason::kStarting, reason::kSupervisorNotReady, reason::kVerifying};
  return std::ranges::count(kRoutine, why) > 0;
}

}  // namespace

kube::ApiResult<> Remember(kube::Store& store, const kube::ApiResult<Json>& reply) {
  if (!reply) return tl::unexpected(reply.error());
  store.Record(*reply);
  return {};
}

kube::ApiResult<> Context::DeletePods(const std::vector<PodPtr>& pods) const {
  for (const PodPtr& pod : pods) {
    // The reply to a delete can be an object that is already gone, so the cache learns of it from the watch.
    const bool breached = pod->verdict && pod->verdict->breach;
    const auto deleted =
        client.Delete(kube::kPods, pod->meta, breached ? std::optional(kGraceAfterBreach) : std::nullopt);
    if (!deleted && !deleted.error().not_found()) return tl::unexpected(deleted.error());
  }
  return {};
}

kube::ApiResult<> Context::WriteStatus(const kube::Resource& resource, kube::Store& store, const ObjectMeta& seen,
                                       const Json& status, const Conditions& before, const Conditions& after) const {
  const auto written = Remember(store, client.PatchStatus(resource, seen, status));
  if (!written) return written.error().not_found() ? kube::ApiResult<>() : written;
  const Condition* was = FindCondition(before, kReady);
  const Condition* is = FindCondition(after, kReady);
  if (is != nullptr && !IsRoutine(is->cause.reason) && (was == nullptr || was->cause.reason != is->cause.reason)) {
    const bool warning =
        is->status != Truth::kTrue && is->cause.reason != reason::kPodSucceeded && is->cause.reason != reason::kExpired;
    events.Record({resource, seen, warning, is->cause.reason, is->cause.message});
  }
  return {};
}

std::optional<Cause> RefusalOf(const kube::ApiResult<>& creation) {
  if (creation || creation.error().conflict() || creation.error().not_found() || creation.error().status == 429 ||
      !creation.error().status)
    return std::nullopt;
  return Cause{reason::kPodRefused, "The API server refused the pod: " + creation.error().message};
}

kube::Recheck RecheckAt(const std::optional<TimePoint>& time) {
  if (!time) return std::nullopt;
  return std::chrono::ceil<Duration>(*time - WallTime());
}

}  // namespace proofbox
