#pragma once

#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "lib/kube/client.h"
#include "lib/kube/work_queue.h"

namespace proofbox::kube {

// When to look again, if nothing changes sooner.
using Recheck = std::optional<Duration>;
using Reconcile = std::function<ApiResult<Recheck>(const ObjectKey&)>;

// Workers that reconcile the keys of a queue, and retry failures with backoff. Its end stops them, and waits.
class Controller {
 public:
  Controller(std::string name, WorkQueue& queue, int workers, Reconcile reconcile);

  // Workers finish the key that they have, and take no other.
  void Stop();

 private:
  void Work(const ObjectKey& key);

  const std::string name_;
  WorkQueue& queue_;
  const Reconcile reconcile_;
  std::mutex mutex_;
  std::map<ObjectKey, int> failures_;
  std::vector<std::jthread> workers_;
};

}  // namespace proofbox::kube
