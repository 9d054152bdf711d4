#include "tests/simulation/leader.h"

namespace proofbox::simulation {
namespace {

Metrics& SharedMetrics() {
  thread_local Metrics metrics;
  return metrics;
}

}  // namespace

Leader::Leader(ApiServer& api, Network network, std::function<std::string()> unique)
    : api_(api), network_(std::move(network)), controllers_(client_, settings_, Key(), SharedMetrics()) {
  Context& context = controllers_.context();
  context.now = [&api] { return api.now; };
  context.steady_now = [] { return Instant(); };
  context.node_control = [](const Pod&) { return Connections{{"10.0.0.3:10250", true}}; };
  context.perform_operation = [](const OperationJob& job, const std::stop_token&) {
    return OperationResult{.operation = job.operation, .saved = SavedWorkspace()};
  };
  context.run_in_background = [this](std::function<void()> operation) { operations_.push_back(std::move(operation)); };
  context.run_at_once = [](std::size_t count, const auto& work) {
    for (std::size_t i = 0; i < count; ++i) work(i);
  };
  context.unique = std::move(unique);
  context.cluster.ForEachCache([&](auto& cache) {
    // No Sandbox here has a Service, so the model has no label selectors.
    if (&cache.store() == &context.cluster.sandbox_services.store()) return;
    const std::string plural = cache.resource().plural;
    cache.store().BeginList();
    for (const auto& [name, object] : api.All(plural)) cache.store().Listed(*object);
    cache.store().EndList(api.version());
    watches_.push_back({plural, &cache.store(), api.History(plural).size()});
  });
  for (auto& cache : context.cluster.foreign_policies) {  // the model has none of these kinds
    cache.store().BeginList();
    cache.store().EndList(0);
  }
}

void Leader::UseClock(std::function<Instant()> now) {
  controllers_.context().steady_now = std::move(now);
  has_clock_ = true;
}

bool Leader::DeliverEvent(std::size_t choice) {
  std::vector<Watch*> behind;
  for (Watch& watch : watches_) {
    if (watch.next < api_.History(watch.plural).size()) behind.push_back(&watch);
  }
  if (behind.empty()) return false;
  Watch& watch = *behind[choice % behind.size()];
  const Change change = api_.History(watch.plural)[watch.next++];
  if (change.after) {
    watch.store->Changed(*change.after);
  } else {
    Json last = *change.before;
    last["metadata"]["resourceVersion"] = Cat(change.version);
    watch.store->Deleted(last);
  }
  return true;
}

bool Leader::Reconcile(std::size_t choice) {
  if (choice % 3 == 0 && RunOperation()) return true;
  const auto jobs = controllers_.Jobs();
  for (; NextTimer() && NextTimer() <= api_.now; timers_.erase(timers_.begin())) {
    jobs.at(std::get<1>(*timers_.begin())).queue.Add(std::get<2>(*timers_.begin()));
  }
  for (std::size_t turn = 0; turn < jobs.size(); ++turn) {
    const std::size_t index = (choice + turn) % jobs.size();
    const Controllers::Job& job = jobs.at(index);
    const auto key = job.queue.TryTake(Instant::max());
    if (!key) continue;
    busy_ = true;
    const auto outcome = job.reconcile(*key);
    busy_ = false;
    job.queue.Done(*key);
    // A policy comes back only to look at supervisors' pods, which the model lacks. Secrets would for ever.
    const std::string_view name = job.name;
    const bool timed = name != "policy" && name != "secret" && (name != "verdict" || has_clock_);
    if (!outcome || (timed && *outcome)) timers_.emplace(api_.now + (outcome ? **outcome : 1s), index, *key);
    return true;
  }
  return RunOperation();
}

void Leader::TendStore(const CallStore& call_store) {
  while (DeliverEvent(0)) {
  }
  const auto clock =
      std::exchange(controllers_.context().steady_now, [this] { return Instant(api_.now.time_since_epoch()); });
  controllers_.TellStoreWhomToFollow(call_store);
  controllers_.SweepArchives(call_store);
  controllers_.context().steady_now = clock;
}

bool Leader::RunOperation() {
  if (operations_.empty()) return false;
  const auto operation = std::move(operations_.front());
  operations_.pop_front();
  operation();
  return true;
}

std::optional<TimePoint> Leader::NextTimer() const {
  return timers_.empty() ? std::nullopt : std::optional(std::get<0>(*timers_.begin()));
}

}  // namespace proofbox::simulation
