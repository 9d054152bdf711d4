#pragma once

#include "lib/policy/policy.h"
#include "supervisor/proxy/request_target.h"

namespace proofbox::supervisor {

// Puts the value in place of its placeholder, and sets the header that `inject` names. Gives the encoded forms in
// which the value is now in the headers.
std::vector<std::string> Inject(net::HttpHead& head, const policy::Credential& credential, const std::string& value);

// Refuses headers that hold a placeholder other than that of `credential`, which may be empty.
OrRefusal<void> CheckPlaceholders(const net::HttpHead& head, const std::string& credential);

}  // namespace proofbox::supervisor
