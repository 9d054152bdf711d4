#pragma once

#include "lib/wire/store_messages.h"
#include "store/backend.h"

namespace proofbox::store {

// Does one of the operator's requests, and blocks meanwhile. `limit` is the most bytes that a workspace's files may
// hold.
wire::StoreReply Perform(Backend& backend, std::uint64_t limit, const wire::StoreRequest& request,
                         const std::stop_token& stop);

}  // namespace proofbox::store
