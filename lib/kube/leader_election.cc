#include "lib/kube/leader_election.h"

#include <nlohmann/json.hpp>

#include "lib/base/log.h"
#include "lib/kube/resources.h"

namespace proofbox::kube {

ApiResult<bool> LeaderElection::TryToHold(Instant now) {
  const auto lease = client_.GetOrCreate(kLeases, lease_, [this] { return NewObject(kLeases, lease_); });
  if (!lease) return tl::unexpected(lease.error());
  const std::uint64_t version = ReadMeta(*lease).version;
  if (std::exchange(seen_version_, version) != version) seen_at_ = now;

  const std::string holder = TextAt(*lease, "spec.holderIdentity");
  const std::chrono::seconds granted(IntegerAt(*lease, "spec.leaseDurationSeconds"));
  if (!holder.empty() && holder != identity_ && now - seen_at_ < granted) return false;

  const std::string time = FormatMicroTime(WallTime());
  Json spec = {{"holderIdentity", identity_}, {"leaseDurationSeconds", kLeaseDuration / 1s}, {"renewTime", time}};
  if (holder != identity_) {
    spec["acquireTime"] = time;
    spec["leaseTransitions"] = IntegerAt(*lease, "spec.leaseTransitions") + 1;
  }
  const auto held = client_.Patch(kLeases, lease_, {{"metadata", {{"resourceVersion", Cat(version)}}}, {"spec", spec}});
  if (!held) return tl::unexpected(held.error());
  return true;
}

Instant LeaderElection::Step(Instant now) {
  const auto held = TryToHold(now);
  if (held) {
    act_until_ = *held ? now + kRenewDeadline : Instant();
  } else if (!held.error().conflict()) {
    log::Warning("cannot take or renew the lease", {{"lease", lease_.ToString()}, {"error", held.error().ToString()}});
  }
  return act_until_;
}

void LeaderElection::Release() {
  act_until_ = Instant();
  const auto released = client_.Get(kLeases, lease_).and_then([this](const Json& lease) -> ApiResult<Json> {
    if (TextAt(lease, "spec.holderIdentity") != identity_) return ApiResult<Json>(tl::in_place);
    return client_.Patch(kLeases, lease_,
                         {{"metadata", {{"resourceVersion", TextAt(lease, "metadata.resourceVersion")}}},
                          {"spec", {{"holderIdentity", nullptr}}}});
  });
  if (!released) log::Warning("cannot release the lease", {{"error", released.error().ToString()}});
}

}  // namespace proofbox::kube
