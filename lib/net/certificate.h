#pragma once

#include <chrono>
#include <string>

#include "lib/base/result.h"

namespace proofbox::net {

struct Certificate {
  std::string chain_pem;
  std::string key_pem;
};

// A P-256 serving certificate for one name. Clients trust it directly, so no authority's key exists to steal.
Result<Certificate> MakeSelfSignedCertificate(const std::string& dns_name, std::chrono::days lifetime);

}  // namespace proofbox::net
