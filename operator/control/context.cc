#include "operator/control/context.h"

#include <future>
#include <nlohmann/json.hpp>
#include <thread>

#include "lib/api/reasons.h"
#include "lib/kube/resources.h"
#include "operator/sandbox/slow_start.h"

namespace proofbox {

void RunOnNewThread(std::function<void()> work) { std::thread(std::move(work)).detach(); }

void RunAtOnce(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < count; ++i) others.push_back(std::async(std::launch::async, work, i));
  if (count > 0) work(0);
  for (std::future<void>& each : others) each.get();
}

kube::ApiResult<> Remember(kube::Store& store, const kube::ApiResult<Json>& reply) {
  if (!reply) return tl::unexpected(reply.error());
  store.Record(*reply);
  return {};
}

void Context::AddSlowStarts(PodFacts& facts) const {
  for (const PodPtr& pod : facts.pods) {
    if (IsSetupOverdue(*pod, facts.now)) facts.setup_warnings[pod->meta.uid] = setup_warnings.Of(pod->meta, facts.now);
    if (pod->verdict || !pod->started_at || !cluster.rows.Of(pod->meta.key).empty()) continue;
    TimePoint& since = facts.silent_since[pod->meta.uid] = *pod->started_at;
    for (const PodPtr& supervisor : cluster.pods.Tagged(tag::Supervises(pod->policy())))
      since = std::max(since, supervisor->started_at.value_or(since));
  }
}

// The reply to a delete can be an object that is already gone, so the cache learns of it from the watch.
kube::ApiResult<> Context::Delete(const kube::Resource& resource, const ObjectMeta& seen,
                                  std::optional<std::chrono::seconds> grace) const {
  const auto deleted = client.Delete(resource, seen, grace);
  if (!deleted && !deleted.error().not_found()) return tl::unexpected(deleted.error());
  return {};
}

kube::ApiResult<> Context::DeletePods(const std::vector<PodPtr>& pods) const {
  for (const PodPtr& pod : pods) {
    const bool breached = pod->verdict && pod->verdict->breach;
    auto deleted = Delete(kube::kPods, pod->meta, breached ? std::optional(kShortestGrace) : std::nullopt);
    if (!deleted) return deleted;
  }
  return {};
}

kube::ApiResult<> Context::Edit(const kube::Resource& resource, kube::Store& store, const ObjectMeta& seen,
                                Json patch) const {
  patch["metadata"]["resourceVersion"] = Cat(seen.version);
  const auto written = Remember(store, client.Patch(resource, seen.key, patch));
  return !written && written.error().not_found() ? kube::ApiResult<>() : written;
}

kube::ApiResult<> Context::WriteStatus(const kube::Resource& resource, kube::Store& store, const ObjectMeta& seen,
                                       Json status, const Conditions& before, const Conditions& after) const {
  const auto written = Remember(store, client.ReplaceStatus(resource, seen, std::move(status)));
  if (!written) return written.error().not_found() ? kube::ApiResult<>() : written;
  const Condition* was = FindCondition(before, kReady);
  const Condition* is = FindCondition(after, kReady);
  // An event for each routine step would cost more writes than the work itself. A Sandbox that is made with no pod, as
  // the gateway's are until their Secrets exist, has not been suspended.
  const bool starts_without_pod = was == nullptr && HasReason(after, kReady, reason::kSuspended);
  if (is != nullptr && !reason::IsRoutine(is->cause->reason) && !starts_without_pod &&
      (was == nullptr || was->cause->reason != is->cause->reason)) {
    const bool warning = is->status != Truth::kTrue && is->cause->reason != reason::kPodSucceeded &&
                         is->cause->reason != reason::kCommandSucceeded && is->cause->reason != reason::kExpired &&
                         is->cause->reason != reason::kSuspended && is->cause->reason != reason::kFrozen;
    events.Record({resource, seen, warning, is->cause->reason, is->cause->message});
  }
  if (HasReason(after, kSaved, reason::kSaveFailed) && !HasReason(before, kSaved, reason::kSaveFailed))
    events.Record({resource, seen, true, reason::kSaveFailed, FindCondition(after, kSaved)->cause->message});
  return {};
}

std::optional<Cause> RefusalOf(const kube::ApiResult<>& creation, const char* what) {
  if (creation || creation.error().conflict() || creation.error().not_found() || creation.error().throttled() ||
      !creation.error().status)
    return std::nullopt;
  const std::string& message = creation.error().message;
  const auto says = [&message](const char* words) { return message.find(words) != std::string::npos; };
  const char* why = says("exceeded quota")         ? reason::kQuotaExceeded
                    : says("violates PodSecurity") ? reason::kPodSecurityRefused
                                                   : reason::kPodRefused;
  return Cause{why, Cat("The API server refused the ", what, ": ", message)};
}

kube::Recheck Context::RecheckAt(const std::optional<TimePoint>& time) const {
  if (!time) return std::nullopt;
  return std::chrono::ceil<Duration>(*time - now());
}

}  // namespace proofbox
