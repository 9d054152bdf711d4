#pragma once

#include <set>

#include "lib/base/selector.h"
#include "lib/kube/cache.h"

namespace proofbox {

// When Kubernetes fails to write a Service's EndpointSlices, as after an API server's crash, it tries again with a
// delay that doubles up to 1,000 s. Sandboxes would meanwhile have no supervisor, and the API server no webhook. Any
// edit of the Service ends that delay, so this edits each of Proofbox's own Services whose endpoints stay wrong.
class EndpointKeeper {
 public:
  explicit EndpointKeeper(const kube::Client& client);

  // The caller keeps these up to date.
  void ForEachCache(const auto& visit) {
    visit(services_);
    visit(slices_);
    visit(pods_);
  }

  // Edits the Services whose endpoints were wrong at the last call too. From one thread.
  void Sweep(TimePoint now);

 private:
  struct OwnService {
    ObjectMeta meta;
    std::optional<Selector> selector;
  };
  struct Slice {
    ObjectMeta meta;
    std::string service;
    std::set<std::string> ready_pods;  // by UID
  };
  struct Backend {
    ObjectMeta meta;
    StringMap labels;
    bool ready = false;
  };

  static OwnService ReadOwnService(const Json& object);
  static Slice ReadSlice(const Json& object);
  static Backend ReadBackend(const Json& object);
  bool HasWrongEndpoints(const OwnService& service) const;

  const kube::Client& client_;
  kube::Cache<OwnService> services_;
  kube::Cache<Slice> slices_;
  kube::Cache<Backend> pods_;
  std::set<std::string> wrong_;  // at the last call, by UID
};

}  // namespace proofbox
