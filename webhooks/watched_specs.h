#pragma once

#include <thread>

#include "lib/kube/cache.h"

namespace proofbox::webhooks {

// The spec of every object of one kind, as a watch last showed it. Safe from any thread.
class WatchedSpecs {
 public:
  WatchedSpecs(const kube::Client& client, const kube::Resource& resource);

  // An object with only its spec, or null.
  Json Find(const ObjectKey& key) const;

 private:
  struct Spec {
    ObjectMeta meta;
    std::string json;
  };

  kube::Cache<Spec> cache_;
  std::jthread watch_;
};

}  // namespace proofbox::webhooks
