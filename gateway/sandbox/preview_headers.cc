#include "gateway/sandbox/preview_headers.h"

#include <algorithm>

#include "lib/base/text.h"

namespace proofbox::gateway {
namespace {

// Browsers let only the very host set or read a cookie with this prefix.
constexpr std::string_view kPreviewCookie = "__Host-proofbox";

std::string First(const net::HttpHead& head, std::string_view name) {
  const auto values = head.All(name);
  return values.empty() ? "" : Lowercase(values[0]);
}

std::string_view NameOfPair(std::string_view pair) { return Trim(pair.substr(0, pair.find('='))); }

bool IsOwnCookie(std::string_view pair) { return Lowercase(NameOfPair(pair)).starts_with(Lowercase(kPreviewCookie)); }
bool IsDomain(std::string_view pair) { return net::SameName(NameOfPair(pair), "domain"); }

// A page of another origin is putting the preview in a frame.
bool IsFraming(const net::HttpHead& request) {
  const std::string site = First(request, "sec-fetch-site"), place = First(request, "sec-fetch-dest");
  return (site == "same-site" || site == "cross-site") && First(request, "sec-fetch-mode") == "navigate" &&
         !place.empty() && place != "document";
}

// A page of another origin made the request, other than by taking the user or a frame there.
bool IsFromAnotherOrigin(const net::HttpHead& request) {
  if (request.Has("origin")) return First(request, "origin") != "https://" + First(request, "host");
  const std::string site = First(request, "sec-fetch-site");
  return (site == "same-site" || site == "cross-site") &&
         (First(request, "sec-fetch-mode") != "navigate" || request.method != "GET");
}

// Only the kind of page that framed a link can frame its preview again. So a sibling cannot use the cookie of another
// site's frame, nor that of a window.
std::string CookieOfFrame(const net::HttpHead& request) {
  return Cat(kPreviewCookie, "-", First(request, "sec-fetch-site"));
}

std::string WithoutPairs(std::string_view header, bool (*is_unwanted)(std::string_view)) {
  std::vector<std::string_view> kept;
  for (const std::string_view pair : Split(header, ';')) {
    if (!is_unwanted(pair)) kept.push_back(Trim(pair));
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

std::string CookieForLink(const net::HttpHead& request, std::string_view token) {
  // A partitioned cookie is sent only under the top-level site that it was set under.
  return IsFraming(request)
             ? Cat(CookieOfFrame(request), "=", token, "; Path=/; Secure; HttpOnly; SameSite=None; Partitioned")
             : Cat(kPreviewCookie, "=", token, "; Path=/; Secure; HttpOnly; SameSite=Lax");
}

std::vector<std::string> UsableTokensOf(const net::HttpHead& request) {
  constexpr std::size_t kMostTokens = 4;
  std::vector<std::string> tokens;
  if (IsFromAnotherOrigin(request)) return tokens;
  const std::string name = IsFraming(request) ? CookieOfFrame(request) : std::string(kPreviewCookie);
  for (const std::string_view header : request.All("cookie")) {
    for (const std::string_view pair : Split(header, ';')) {
      if (NameOfPair(pair).starts_with(name) && tokens.size() < kMostTokens)
        tokens.emplace_back(Trim(pair.substr(pair.find('=') + 1)));
    }
  }
  return tokens;
}

net::HttpHead RequestForSandbox(net::HttpHead request, const Tokens& tokens) {
  RemoveHopByHop(request, request.method == "GET");
  for (const char* name : {"e2b-traffic-access-token", "e2b-sandbox-id", "e2b-sandbox-port", "expect"})
    request.Remove(name);
  for (net::Header& header : request.headers) {
    if (net::SameName(header.name, "cookie")) header.value = WithoutPairs(header.value, IsOwnCookie);
  }
  std::erase_if(request.headers, [&tokens](const net::Header& header) {
    const std::string name = Lowercase(header.name), value = Lowercase(header.value);
    return (name == "cookie" && value.empty()) || (name == "authorization" && value.starts_with("bearer e2b_")) ||
           (name == "x-api-key" && value.starts_with("e2b_")) ||
           (name == "x-access-token" && tokens.LooksLikeToken(header.value));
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
    header.value = header.value.substr(0, attributes) + WithoutPairs(header.value.substr(attributes), IsDomain);
  }
  std::erase_if(response.headers, [has_own_origin](const net::Header& header) {
    return net::SameName(header.name, "set-cookie") && (!has_own_origin || IsOwnCookie(header.value));
  });
  response.Set("Origin-Agent-Cluster", "?1");  // so that two previews cannot join up through document.domain
  if (has_own_origin) return;
  response.Set("Content-Security-Policy", "sandbox");
  response.Set("Cache-Control", "no-store");
}

}  // namespace proofbox::gateway
