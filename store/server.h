#pragma once

#include "store/backend.h"

namespace proofbox::store {

// Serves the operator, as lib/wire/store_messages.h has it. It returns only if it cannot start.
Result<> Serve(Backend& backend, const std::string& key, std::uint64_t limit);

}  // namespace proofbox::store
