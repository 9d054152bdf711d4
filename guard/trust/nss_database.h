#pragma once

#include <string>
#include <string_view>

#include "lib/base/result.h"

namespace proofbox::guard {

// Has the NSS database in this folder, which Chromium reads, trust these authorities for servers. It takes the place of
// those that an earlier call added, and leaves the user's own.
Result<> TrustInNssDatabase(const std::string& folder, std::string_view pem);

}  // namespace proofbox::guard
