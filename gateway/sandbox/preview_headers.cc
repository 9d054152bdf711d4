#include "gateway/sandbox/preview_headers.h"

#include <algorithm>

#include "lib/base/text.h"

namespace proofbox::gateway {
namespace {

std::string First(const net::HttpHead& head, std::string_view name) {
  const auto values = head.All(name);
  return values.empty() ? "" : Lowercase(values[0]);
}

std::string_view NameOfPair(std::string_view pair) { return Trim(pair.substr(0, pair.find('='))); }

std::string WithoutPairs(std::string_view header, std::string_view name) {
  std::vector<std::string_view> kept;
  for (const std::string_view pair : Split(header, ';')) {
    if (!net::SameName(NameOfPair(pair), name)) kept.push_back(Trim(pair));
  }
  return Join(kept, "; ");
}

// Keeps an upgrade to a WebSocket, and no other header that speaks of one connection.
void RemoveHopByHop(net::HttpHead& head, bool may_upgrade) {
  const bool upgrades = may_upgrade && First(head, "upgrade") == "websocket";
  head.RemoveHopByHop();
  if (!upgrades) return;
  head.Set("Connection", "Upgrade");
  head.Set("Upgrade", "websocket");
}

}  // namespace

std::string PreviewCookieOf(const net::HttpHead& request) {
  for (const std::string_view header : request.All("cookie")) {
    for (const std::string_view pair : Split(header, ';')) {
      if (NameOfPair(pair) == kPreviewCookie) return std::string(Trim(pair.substr(pair.find('=') + 1)));
    }
  }
  return "";
}

bool IsFromAnotherOrigin(const net::HttpHead& request) {
  if (request.Has("origin")) return First(request, "origin") != "https://" + First(request, "host");
  const std::string site = First(request, "sec-fetch-site");
  return (site == "same-site" || site == "cross-site") &&
         (First(request, "sec-fetch-mode") != "navigate" || request.method != "GET");
}

net::HttpHead RequestForSandbox(net::HttpHead request) {
  RemoveHopByHop(request, request.method == "GET");
  for (const char* name :
       {"x-api-key", "x-access-token", "e2b-traffic-access-token", "e2b-sandbox-id", "e2b-sandbox-port", "expect"})
    request.Remove(name);
  for (net::Header& header : request.headers) {
    if (net::SameName(header.name, "cookie")) header.value = WithoutPairs(header.value, kPreviewCookie);
  }
  std::erase_if(request.headers, [](const net::Header& header) {
    return (net::SameName(header.name, "cookie") && header.value.empty()) ||
           (net::SameName(header.name, "authorization") && Lowercase(header.value).starts_with("bearer e2b_"));
  });
  request.is_1_0 = false;
  request.Set("X-Forwarded-Proto", "https");
  return request;
}

void ConfineResponse(net::HttpHead& response, bool has_own_origin) {
  RemoveHopByHop(response, response.status == net::kSwitchingProtocols);
  response.is_1_0 = response.ends_with_connection = false;
  // These two would act on the gateway's other hosts too.
  response.Remove("alt-svc");
  response.Remove("clear-site-data");
  for (net::Header& header : response.headers) {
    const std::size_t attributes = header.value.find(';');
    if (!net::SameName(header.name, "set-cookie") || attributes == std::string::npos) continue;
    header.value = header.value.substr(0, attributes) + WithoutPairs(header.value.substr(attributes), "domain");
  }
  std::erase_if(response.headers, [has_own_origin](const net::Header& header) {
    return net::SameName(header.name, "set-cookie") && (!has_own_origin || NameOfPair(header.value) == kPreviewCookie);
  });
  response.Set("Origin-Agent-Cluster", "?1");  // so that two previews cannot join up through document.domain
  if (has_own_origin) return;
  response.Set("Content-Security-Policy", "sandbox");
  response.Set("Cache-Control", "no-store");
}

}  // namespace proofbox::gateway
