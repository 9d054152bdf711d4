#pragma once

#include "gateway/sandbox/preview.h"

namespace proofbox::gateway {

// The port that a request names, by a host below the domain or by the SDKs' headers. Throws a Refusal if it is
// malformed.
std::optional<PortAddress> AddressOf(const net::HttpHead& request, std::string_view domain);

// Hands a call to the part that serves it.
Task<> Route(Context& context, Call& call);

}  // namespace proofbox::gateway
