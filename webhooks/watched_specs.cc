#include "webhooks/watched_specs.h"

#include <nlohmann/json.hpp>

namespace proofbox::webhooks {

WatchedSpecs::WatchedSpecs(const kube::Client& client, const kube::Resource& resource)
    : cache_(resource, "",
             [](const Json& object) {
               return Spec{ReadMeta(object), Dump(At(object, "spec"))};
             }),
      watch_([watcher = cache_.MakeWatcher(client)](const std::stop_token& stop) mutable { watcher.Run(stop); }) {}

Json WatchedSpecs::Find(const ObjectKey& key) const {
  const auto found = cache_.Find(key);
  return found ? Json{{"spec", Json::parse(found->json)}} : Json();
}

}  // namespace proofbox::webhooks
