#include "operator/files/store_client.h"

#include <nlohmann/json.hpp>

#include "lib/base/log.h"
#include "lib/kube/resources.h"
#include "operator/files/render_store.h"

namespace proofbox {
namespace {

constexpr Duration kBetweenRepairs = 1min, kBetweenFailedTries = 3s;
constexpr std::size_t kLongestReply = 256 << 20;  // a list of a million archives

}  // namespace

// The release's ConfigMap owns the Service and the Deployment, so that they go with it.
kube::ApiResult<Json> StoreClient::Apply() const {
  auto release = client_.Get(kube::kConfigMaps, {settings_.ns, "proofbox-operator"});
  if (!release) return release;
  auto own_namespace = client_.Get(kube::kNamespaces, {"", settings_.ns});
  if (!own_namespace) return own_namespace;
  const Json owner = kube::OwnerReference(kube::kConfigMaps, ReadMeta(*release));
  // Most changes to a claim are refused, and the one that exists will do.
  if (const Json claim = RenderStorePvc(settings_); !claim.is_null()) {
    if (const auto applied = client_.Apply(kube::kVolumeClaims, claim); !applied)
      log::Warning("cannot apply the store's volume claim", {{"error", applied.error().ToString()}});
  }
  return client_.Apply(kube::kDeployments, RenderStoreDeployment(settings_, owner, ReadNamespace(*own_namespace).ids))
      .and_then(
          [&](const Json& /*made*/) { return client_.Apply(kube::kServices, RenderStoreService(settings_, owner)); });
}

Result<IpAddress> StoreClient::Ensure(bool in_doubt) {
  const std::scoped_lock lock(mutex_);
  const bool is_due = !applied_at_ || (address_ ? in_doubt && Since(*applied_at_) > kBetweenRepairs
                                                : Since(*applied_at_) > kBetweenFailedTries);
  if (!is_due) return address_;
  applied_at_ = SteadyTime();
  const auto service = Apply();
  if (const auto address = IpAddress::Parse(TextAt(service.value_or(Json()), "spec.clusterIP"))) address_ = *address;
  if (!address_ && !service) address_ = Fail("the store cannot be made: ", service.error().ToString());
  return address_;
}

Result<std::unique_ptr<wire::BlockingLink>> StoreClient::Connect(const std::stop_token& stop) {
  if (settings_.store_image.empty()) return Fail("there is no store, since the chart's store.enabled is false");
  const auto address = Ensure(false);
  if (!address) return Fail(address.error());
  auto link = std::make_unique<wire::BlockingLink>(stop, 5 * wire::kStoreHeartbeat);
  if (link->Connect({*address, wire::kStorePort}, key_)) return link;
  if (!stop.stop_requested()) std::ignore = Ensure(true);
  return Fail("the store is not running, and `kubectl sandbox doctor` says why");
}

Result<wire::StoreReply> StoreClient::Call(const wire::StoreRequest& request, const std::stop_token& stop) {
  return Connect(stop).and_then([&request](const auto& link) { return AskStore(*link, request); });
}

Result<wire::StoreReply> AskStore(wire::BlockingLink& store, const wire::StoreRequest& request) {
  Result<std::string> line = store.Write(wire::EncodeLine(request)).map([] { return std::string(); });
  while (line && line->empty()) line = store.ReadLine(kLongestReply);
  if (!line) return Fail("the store broke off: ", line.error());
  auto reply = wire::DecodeStoreReply(*line);
  if (reply && !reply->error.empty()) return Fail(reply->error);
  return reply;
}

}  // namespace proofbox
