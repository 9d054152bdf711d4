#pragma once

#include "lib/policy/policy.h"
#include "supervisor/proxy/request_target.h"

namespace proofbox::supervisor {

// Puts the value in place of its placeholder, and wherever in the head `inject` says. Gives the encoded forms in
// which the server may now get it.
std::vector<std::string> Inject(net::HttpHead& head, const policy::Credential& credential, const std::string& value);

// A URL-encoded query or form, with this field at its end and nowhere else.
std::string WithField(std::string_view fields, std::string_view name, std::string_view value);

// Refuses headers that hold a placeholder other than that of `credential`, which may be empty.
OrRefusal<void> CheckPlaceholders(const net::HttpHead& head, const std::string& credential);

}  // namespace proofbox::supervisor
