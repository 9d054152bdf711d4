#pragma once

#include <atomic>
#include <mutex>

#include "lib/kube/client.h"
#include "lib/wire/store_messages.h"
#include "operator/settings.h"

namespace proofbox {

// Makes the store, and calls it. Calls block, and are safe from any thread.
class StoreClient {
 public:
  enum class Role { kMaker, kReader };  // only the leader makes the store

  StoreClient(const kube::Client& client, const Settings& settings, std::string key, Role role = Role::kMaker)
      : client_(client), settings_(settings), key_(std::move(key)), role_(role) {}

  // An error here means that there is no store to be had for now.
  Result<std::unique_ptr<wire::BlockingLink>> Connect(const std::stop_token& stop);
  Result<wire::StoreReply> Call(const wire::StoreRequest& request, const std::stop_token& stop);
  // False if there is none, or it has never had a volume. Nothing need wait for it then.
  bool MayHoldFiles() const { return !settings_.store_image.empty() && !awaits_volume_; }

 private:
  // It keeps to one pod, which alone follows the Sandboxes. With `in_doubt` it looks for another, and now and then
  // applies the store's objects again, should someone have deleted one.
  Result<IpAddress> Ensure(bool in_doubt);
  kube::ApiResult<Json> Apply();
  Result<IpAddress> FindPod() const;

  const kube::Client& client_;
  const Settings& settings_;
  const std::string key_;
  const Role role_;
  std::atomic<bool> awaits_volume_ = false;
  std::mutex mutex_;
  Result<IpAddress> address_ = Fail("not made");
  std::optional<Instant> applied_at_, looked_at_;
};

// The one request of a connection.
Result<wire::StoreReply> AskStore(wire::BlockingLink& store, const wire::StoreRequest& request);

}  // namespace proofbox
