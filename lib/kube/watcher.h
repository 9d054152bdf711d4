#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "lib/kube/client.h"

namespace proofbox::kube {

// What a Watcher feeds. A list is BeginList, Listed for each item, then EndList; it may be begun again.
class WatchSink {
 public:
  virtual ~WatchSink() = default;
  virtual void BeginList() = 0;
  virtual void Listed(const Json& object) = 0;
  virtual void EndList(std::uint64_t version) = 0;
  // Whether it has this change already, in which case the change counts as delivered.
  virtual bool SkipIfKnown(const ObjectKey& key, std::uint64_t version) = 0;
  virtual void Changed(const Json& object) = 0;
  virtual void Deleted(const Json& object) = 0;
};

// Lists a resource, watches from there, and lists again when the server has forgotten that point.
class Watcher {
 public:
  Watcher(const Client& client, Resource resource, std::string selector, WatchSink& sink)
      : client_(client), resource_(resource), selector_(std::move(selector)), sink_(sink) {}

  // One list or one watch. Gives how long to wait before the next step.
  Duration Step(const std::stop_token& stop);

  void Run(const std::stop_token& stop);

  // Whether the last step found that the server does not serve the resource.
  bool resource_missing() const { return resource_missing_; }

 private:
  enum class State { kMustList, kWatching };

  ApiResult<> List();
  ApiResult<> Watch(const std::stop_token& stop);

  const Client& client_;
  Resource resource_;
  std::string selector_;
  WatchSink& sink_;
  State state_ = State::kMustList;
  std::uint64_t version_ = 0;
  int failures_ = 0;
  bool resource_missing_ = false;
};

}  // namespace proofbox::kube
