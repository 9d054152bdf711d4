#include "operator/files/store_client.h"

#include <nlohmann/json.hpp>

#include "lib/api/labels.h"
#include "lib/base/log.h"
#include "lib/kube/resources.h"
#include "operator/files/render_store.h"

namespace proofbox {
namespace {

constexpr Duration kBetweenRepairs = 1min, kBetweenLooks = 1s;
constexpr const char* kNotRunning = "the store is not running, and `kubectl sandbox doctor` says why";
constexpr std::size_t kLongestReply = 256 << 20;  // a list of a million archives

}  // namespace

// The release's ConfigMap owns the Deployment, so that this goes with it.
kube::ApiResult<Json> StoreClient::Apply() {
  auto release = client_.Get(kube::kConfigMaps, {settings_.ns, "proofbox-operator"});
  if (!release) return release;
  auto own_namespace = client_.Get(kube::kNamespaces, {"", settings_.ns});
  if (!own_namespace) return own_namespace;
  const Json owner = kube::OwnerReference(kube::kConfigMaps, ReadMeta(*release));
  // Most changes to a claim are refused, and the one that exists will do.
  if (const Json claim = RenderStorePvc(settings_); !claim.is_null()) {
    const auto applied = client_.Apply(kube::kVolumeClaims, claim);
    awaits_volume_ = applied && TextAt(*applied, "status.phase") == "Pending";
    if (!applied) log::Warning("cannot apply the store's volume claim", {{"error", applied.error().ToString()}});
  }
  return client_.Apply(kube::kDeployments, RenderStoreDeployment(settings_, owner, ReadNamespace(*own_namespace).ids));
}

// One that is ending serves on until it has saved the pods of a drain, and one that is not Ready can say why.
Result<IpAddress> StoreClient::FindPod() const {
  Result<IpAddress> found = Fail(kNotRunning);
  int best = -1;
  const auto listed =
      client_.ForEach(kube::kPods, Cat(label::kRole, "=", role::kStore), settings_.ns, [&](const Json& pod) {
        const auto address = IpAddress::Parse(TextAt(pod, "status.podIP"));
        const int rank = (IsTrue(ReadConditions(pod), kReady) ? 2 : 0) + (ReadMeta(pod).deleting ? 0 : 1);
        const bool has_failed = address && address_ && *address == *address_;
        if (address && TextAt(pod, "status.phase") == "Running" && (has_failed ? 0 : rank + 1) > best) {
          best = has_failed ? 0 : rank + 1;
          found = *address;
        }
        return true;
      });
  return listed ? found : Fail("the store cannot be found: ", listed.error().ToString());
}

Result<IpAddress> StoreClient::Ensure(bool in_doubt) {
  const std::scoped_lock lock(mutex_);
  if (address_ && !in_doubt) return address_;
  if (looked_at_ && Since(*looked_at_) < kBetweenLooks) return address_;
  looked_at_ = SteadyTime();
  if (role_ == Role::kMaker && (!applied_at_ || Since(*applied_at_) > kBetweenRepairs)) {
    if (const auto applied = Apply(); !applied)
      return address_ = Fail("the store cannot be made: ", applied.error().ToString());
    applied_at_ = SteadyTime();
  }
  return address_ = FindPod();
}

Result<std::unique_ptr<wire::BlockingLink>> StoreClient::Connect(const std::stop_token& stop) {
  if (settings_.store_image.empty()) return Fail("there is no store, since the chart's store.enabled is false");
  Result<IpAddress> tried = Fail(kNotRunning);
  for (const bool in_doubt : {false, true}) {
    const auto address = Ensure(in_doubt);
    if (!address) return Fail(address.error());
    if (std::exchange(tried, address) == address) break;
    auto link = std::make_unique<wire::BlockingLink>(stop, 5 * wire::kStoreHeartbeat);
    if (link->Connect({*address, wire::kStorePort}, key_)) {
      awaits_volume_ = false;
      return link;
    }
    if (stop.stop_requested()) break;
  }
  return Fail(kNotRunning);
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
