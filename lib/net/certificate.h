#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/clock.h"
#include "lib/base/result.h"

namespace proofbox::net {

struct Certificate {
  std::string chain_pem;
  std::string key_pem;
};

// A P-256 serving certificate for these names and addresses. Clients trust it directly, so no authority's key exists to
// steal.
Result<Certificate> MakeSelfSignedCertificate(const std::vector<std::string>& hosts, std::chrono::days lifetime);

// Nothing unless it is a certificate with its own key.
std::optional<TimePoint> ExpiryOf(const Certificate& certificate);

}  // namespace proofbox::net
