#pragma once

#include <string>

#include "gateway/cluster/tokens.h"
#include "lib/net/http_head.h"

// What passes between a client and a server in a sandbox, and what does not.
namespace proofbox::gateway {

// The Set-Cookie header that keeps a link's token, for the request that opened the link.
std::string CookieForLink(const net::HttpHead& request, std::string_view token);

// The tokens in the request's cookies that it may use. A browser also sends them with the requests that other pages
// make, and sibling previews are one site to it.
std::vector<std::string> UsableTokensOf(const net::HttpHead& request);

// Without Proofbox's key, tokens or cookies. An application's own headers of the same names stay.
net::HttpHead RequestForSandbox(net::HttpHead request, const Tokens& tokens);

// `has_own_origin` is false if the request came to the API's host, and named the sandbox in headers.
void ConfineResponse(net::HttpHead& response, bool has_own_origin);

}  // namespace proofbox::gateway
