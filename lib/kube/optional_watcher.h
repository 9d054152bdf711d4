#pragma once

#include <vector>

#include "lib/kube/watcher.h"

namespace proofbox::kube {

// Watches a custom resource that the cluster may lack, gain or lose, in whichever version it is served. While it is
// not served, its list is empty.
class OptionalWatcher {
 public:
  // The first of `groups` that has the resource is watched.
  OptionalWatcher(const Client& client, std::vector<std::string> groups, const char* plural, WatchSink& sink)
      : client_(client), groups_(std::move(groups)), plural_(plural), sink_(sink) {}
  OptionalWatcher(const OptionalWatcher&) = delete;
  OptionalWatcher& operator=(const OptionalWatcher&) = delete;

  // Gives how long to wait before the next step.
  Duration Step(const std::stop_token& stop);

  void Run(const std::stop_token& stop);

 private:
  // Empty if it is not served.
  ApiResult<std::string> FindApiVersion() const;

  const Client& client_;
  const std::vector<std::string> groups_;
  const char* plural_;
  WatchSink& sink_;
  std::string api_version_;
  std::optional<Watcher> watcher_;
};

}  // namespace proofbox::kube
