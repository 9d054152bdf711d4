#include "lib/kube/optional_watcher.h"

#include <nlohmann/json.hpp>

#include "lib/base/log.h"
#include "lib/kube/pause.h"

namespace proofbox::kube {
namespace {

constexpr Duration kLookAgainAfter = 10s;

}  // namespace

ApiResult<std::string> OptionalWatcher::FindApiVersion() const {
  for (const std::string& group : groups_) {
    const auto served = client_.Discover(group);
    if (!served && served.error().not_found()) continue;
    if (!served) return tl::unexpected(served.error());
    for (const Json& version : ListAt(*served, "versions")) {
      const auto listed = client_.Discover(TextAt(version, "groupVersion"));
      if (!listed) return tl::unexpected(listed.error());
      for (const Json& resource : ListAt(*listed, "resources")) {
        if (TextAt(resource, "name") == plural_) return TextAt(version, "groupVersion");
      }
    }
  }
  return "";
}

Duration OptionalWatcher::Step(const std::stop_token& stop) {
  if (watcher_ && !watcher_->resource_missing()) return watcher_->Step(stop);
  watcher_.reset();
  const auto found = FindApiVersion();
  if (!found) {
    log::Warning("cannot find out whether a resource is served",
                 {{"resource", plural_}, {"error", found.error().ToString()}});
    return 1s;
  }
  api_version_ = *found;
  if (api_version_.empty()) {
    sink_.BeginList();
    sink_.EndList(0);
    return kLookAgainAfter;
  }
  watcher_.emplace(client_, Resource{api_version_.c_str(), "", plural_}, "", sink_);
  return 0ms;
}

void OptionalWatcher::Run(const std::stop_token& stop) {
  while (Pause(stop, Step(stop))) {
  }
}

}  // namespace proofbox::kube
