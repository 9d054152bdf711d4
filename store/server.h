#pragma once

#include "store/store.h"

namespace proofbox::store {

// Serves the operator, as lib/wire/store_messages.h has it. It returns only if it cannot start.
Result<> Serve(Backend& backend, const std::string& key, const Store::Limits& limits);

}  // namespace proofbox::store
