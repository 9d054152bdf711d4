#pragma once

#include <mutex>

#include "lib/kube/client.h"
#include "lib/wire/store_messages.h"
#include "operator/settings.h"

namespace proofbox {

// Makes the store, and calls it. Calls block, and are safe from any thread.
class StoreClient {
 public:
  StoreClient(const kube::Client& client, const Settings& settings, std::string key)
      : client_(client), settings_(settings), key_(std::move(key)) {}

  // An error here means that there is no store to be had for now.
  Result<std::unique_ptr<wire::BlockingLink>> Connect(const std::stop_token& stop);
  Result<wire::StoreReply> Call(const wire::StoreRequest& request, const std::stop_token& stop);

 private:
  // With `in_doubt`, it applies the store's objects again, should someone have deleted one.
  Result<IpAddress> Ensure(bool in_doubt);
  kube::ApiResult<Json> Apply() const;

  const kube::Client& client_;
  const Settings& settings_;
  const std::string key_;
  std::mutex mutex_;
  Result<IpAddress> address_ = Fail("not made");
  std::optional<Instant> applied_at_;
};

// The one request of a connection.
Result<wire::StoreReply> AskStore(wire::BlockingLink& store, const wire::StoreRequest& request);

}  // namespace proofbox
