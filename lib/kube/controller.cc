#include "lib/kube/controller.h"

#include "lib/base/log.h"

namespace proofbox::kube {

Controller::Controller(std::string name, WorkQueue& queue, int workers, Reconcile reconcile)
    : name_(std::move(name)), queue_(queue), reconcile_(std::move(reconcile)) {
  for (int i = 0; i < workers; ++i) {
    workers_.emplace_back([this](const std::stop_token& stop) {
      while (const auto key = queue_.Take(stop)) {
        Work(*key);
        queue_.Done(*key);
      }
    });
  }
}

void Controller::Stop() {
  for (std::jthread& worker : workers_) worker.request_stop();
}

void Controller::Work(const ObjectKey& key) {
  Duration at_least{};
  try {
    const auto outcome = reconcile_(key);
    if (outcome) {
      if (*outcome) queue_.AddAt(key, SteadyTime() + **outcome);
      const std::scoped_lock lock(mutex_);
      failures_.erase(key);
      return;
    }
    at_least = outcome.error().retry_after;
    // Neither is a fault: the cache was behind, or the object is about to go.
    if (!outcome.error().conflict() && !outcome.error().namespace_terminating) {
      log::Warning("cannot reconcile",
                   {{"controller", name_}, {"object", key.ToString()}, {"error", outcome.error().ToString()}});
    }
  } catch (const std::exception& error) {  // one odd object must not stop the others
    log::Error("cannot reconcile", {{"controller", name_}, {"object", key.ToString()}, {"error", error.what()}});
  }
  const std::scoped_lock lock(mutex_);
  queue_.AddAt(key, SteadyTime() + std::max(at_least, Backoff(failures_[key]++, 20ms, 30s)));
}

}  // namespace proofbox::kube
