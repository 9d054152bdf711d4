#pragma once

#include "lib/base/crypto.h"
#include "lib/kube/controller.h"
#include "lib/kube/events.h"
#include "operator/control/setup_warnings.h"
#include "operator/files/perform_operation.h"
#include "operator/metrics/metrics.h"
#include "operator/pod/pod_facts.h"

namespace proofbox {

// With none, the pod's object would go before its processes have.
inline constexpr std::chrono::seconds kShortestGrace(1);

void RunOnNewThread(std::function<void()> work);
// Calls `work` with each number below `count`, all at the same time, and waits for them.
void RunAtOnce(std::size_t count, const std::function<void(std::size_t)>& work);

// What every controller works with. Each write is recorded in the cache, so the next plan starts from it.
struct Context {
  const kube::Client& client;
  Cluster& cluster;
  const Settings& settings;
  const RootKey& key;
  kube::EventRecorder& events;
  Metrics& metrics;
  std::function<std::optional<Cause>(const ObjectKey& policy)> supervisor_problem;
  std::function<void(LinkId link, const wire::RowAnswer& answer)> answer_row;
  std::function<std::optional<Connections>(const Pod& pod)> node_control;
  std::function<void(LinkId link, const wire::Assignment& assignment)> assign;
  std::function<OperationResult(const OperationJob& job, const std::stop_token& stop)> perform_operation;
  std::function<void(const ObjectKey& pool)> wake_pool = [](const ObjectKey&) {};
  std::function<decltype(RunOnNewThread)> run_in_background = RunOnNewThread;
  std::function<decltype(RunAtOnce)> run_at_once = RunAtOnce;
  std::function<TimePoint()> now = WallTime;
  std::function<Instant()> steady_now = SteadyTime;
  std::function<std::string()> unique = [] { return RandomHex(16); };
  mutable SetupWarnings setup_warnings{client};

  template <class Owner>
  PodFacts FactsFor(const Owner& owner, const std::optional<Cause>& refusal = std::nullopt) const {
    Resolution blueprint = Resolve(owner, {cluster, settings, key});
    const auto problem = blueprint ? supervisor_problem(blueprint->policy) : std::nullopt;
    PodFacts facts{std::move(blueprint),
                   cluster.pods.Tagged(tag::OwnedBy(owner.meta)),
                   problem,
                   refusal,
                   now(),
                   cluster.BoundsOf(owner.meta.key.ns)};
    AddSlowStarts(facts);
    return facts;
  }
  void AddSlowStarts(PodFacts& facts) const;

  // Each only if it is still as it was seen, so a claim or a release that came first wins. Being gone is no error.
  kube::ApiResult<> Delete(const kube::Resource& resource, const ObjectMeta& seen,
                           std::optional<std::chrono::seconds> grace = {}) const;
  kube::ApiResult<> DeletePods(const std::vector<PodPtr>& pods) const;

  // A merge patch, only if the object is still as it was seen. Being gone is no error.
  kube::ApiResult<> Edit(const kube::Resource& resource, kube::Store& store, const ObjectMeta& seen, Json patch) const;

  // Writes a status, and an event if Ready has changed to something that the user should hear of.
  kube::ApiResult<> WriteStatus(const kube::Resource& resource, kube::Store& store, const ObjectMeta& seen, Json status,
                                const Conditions& before, const Conditions& after) const;

  kube::Recheck RecheckAt(const std::optional<TimePoint>& time) const;
};

// Puts a successful write's reply in the cache.
kube::ApiResult<> Remember(kube::Store& store, const kube::ApiResult<Json>& reply);

// The condition for a pod that the API server would not create, if that is what the error means.
std::optional<Cause> RefusalOf(const kube::ApiResult<>& creation, const char* what = "pod");

}  // namespace proofbox
