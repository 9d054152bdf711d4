#include "supervisor/proxy/request_target.h"

#include <algorithm>

#include "lib/policy/match/methods.h"

namespace proofbox::supervisor {
namespace {

using Strings = std::vector<std::string>;

bool Same(const policy::Target& a, const policy::Target& b) { return a.host.text == b.host.text && a.port == b.port; }

OrRefusal<policy::Url> ReadUrl(const net::HttpHead& head, const std::optional<policy::Url>& inside) {
  if (head.target.starts_with('/')) {
    if (inside) return policy::Url{inside->target, inside->tls, head.target};
    return Refused(wire::kBadRequest, "this is a proxy: use CONNECT, or a whole URL");
  }
  const auto url = policy::Url::Parse(head.target);
  if (!url) return Refused(wire::kBadRequest, url.error());
  if (inside && !(Same(url->target, inside->target) && url->tls == inside->tls)) {
    return Refused(wire::kDenied, "the URL differs from the CONNECT target, ", inside->target.ToString());
  }
  return *url;
}

OrRefusal<void> CheckHost(const net::HttpHead& head, const policy::Target& target) {
  const auto hosts = head.All("host");
  if (hosts.empty() && head.is_1_0) return {};
  if (hosts.size() != 1) return Refused(wire::kBadRequest, "a request needs one Host header");
  if (const auto named = policy::ParseAuthority(hosts[0], target.port); named && Same(*named, target)) return {};
  return Refused(wire::kDenied, "the Host header, ", Quote(hosts[0]), ", differs from the target, ", target.ToString());
}

OrRefusal<void> ReadUpgrade(net::HttpParser& request, RequestTarget& asked) {
  const Strings protocols = request.head().Tokens("upgrade");
  // Some clients offer h2c with every plain request, and carry on without it.
  if (protocols.empty() || (protocols == Strings{"h2c"} && !asked.url.tls)) return {};
  if (protocols != Strings{"websocket"}) {
    return Refused(wire::kDenied, "no rule can name an upgrade to ", Quote(Join(protocols, ", ")));
  }
  if (asked.method != "GET" || !request.done())
    return Refused(wire::kBadRequest, "a WebSocket opens with a GET that has no body");
  asked.method = policy::kWebSocket;
  return {};
}

void NoteRedirections(const net::HttpHead& head, RequestTarget& asked) {
  for (const net::Header& header : head.headers) {
    if (!header.name.starts_with('x') && !header.name.starts_with('X')) continue;
    std::string name = Lowercase(header.name);
    std::ranges::replace(name, '_', '-');  // CGI cannot tell them apart
    if (name == "x-original-url" || name == "x-rewrite-url") asked.evasion = header.name;
    if (name != "x-http-method-override" && name != "x-http-method" && name != "x-method-override") continue;
    for (const std::string_view method : Split(header.value, ',')) {
      if (asked.overrides.size() <= kMostOverrides) asked.overrides.emplace_back(Trim(method));
    }
  }
}

}  // namespace

std::string RequestTarget::ToString() const {
  if (url.target.port == 0) return method;
  if (is_connect()) return "CONNECT " + url.target.ToString();
  constexpr std::size_t kMostShown = 1024;
  const std::string_view path = policy::WithoutQuery(url.path_and_query).substr(0, kMostShown);
  return Cat(method, " ", policy::Url{url.target, url.tls, std::string(path)}.ToString());
}

OrRefusal<void> ReadRequestTarget(net::HttpParser& request, const std::optional<policy::Url>& inside,
                                  RequestTarget& asked) {
  const net::HttpHead& head = request.head();
  if (head.method.size() > 32 || head.method.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-_") != std::string::npos ||
      head.method == policy::kWebSocket) {
    return Refused(wire::kBadRequest, Quote(head.method), " is not an HTTP method");
  }
  asked.method = head.method;
  if (asked.is_connect()) {
    const auto target = policy::Target::Parse(head.target);
    if (!target) return Refused(wire::kBadRequest, target.error());
    asked.url.target = *target;
    if (inside) return Refused(wire::kDenied, "a tunnel cannot be opened through ", inside->target.ToString());
    if (!request.done()) return Refused(wire::kBadRequest, "a CONNECT has no body");
    return {};
  }
  auto url = ReadUrl(head, inside);
  if (!url) return tl::unexpected(url.error());
  asked.url = std::move(*url);
  NoteRedirections(head, asked);
  return CheckHost(head, asked.url.target).and_then([&] { return ReadUpgrade(request, asked); });
}

}  // namespace proofbox::supervisor
