#pragma once

#include <string>

#include "lib/net/http_head.h"

// What passes between a client and a server in a sandbox, and what does not.
namespace proofbox::gateway {

// Browsers let only the very host set or read a cookie with this prefix.
inline constexpr std::string_view kPreviewCookie = "__Host-proofbox";

std::string PreviewCookieOf(const net::HttpHead& request);

// Whether a page of another origin made the request, other than by taking the user there. Sibling previews are one
// site to a browser, so it would send the cookie along.
bool IsFromAnotherOrigin(const net::HttpHead& request);

// Without the key, the tokens or the cookie.
net::HttpHead RequestForSandbox(net::HttpHead request);

// `has_own_origin` is false if the request came to the API's host, and named the sandbox in headers.
void ConfineResponse(net::HttpHead& response, bool has_own_origin);

}  // namespace proofbox::gateway
