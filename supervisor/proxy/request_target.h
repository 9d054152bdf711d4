#pragma once

#include "lib/net/http_parser.h"
#include "lib/policy/match/url.h"
#include "lib/wire/refusal.h"

namespace proofbox::supervisor {

inline constexpr std::size_t kMostOverrides = 3;  // each costs a decision

template <class T>
using OrRefusal = tl::expected<T, wire::Refusal>;

template <class... Parts>
tl::unexpected<wire::Refusal> Refused(const wire::RefusalKind& kind, const Parts&... why) {
  return tl::unexpected(wire::Refusal{kind, Cat(why...)});
}

// What a client asks for, as a policy sees it.
struct RequestTarget {
  std::string method;  // CONNECT, WEBSOCKET, or the request's own
  policy::Url url;
  std::vector<std::string> overrides;  // methods that a server might act on instead
  std::string evasion;                 // a header that would get round the rules of an inspected host

  bool is_connect() const { return method == "CONNECT"; }
  // Never with the query.
  std::string ToString() const;
};

// `inside` is the host of the CONNECT that the request came through, if any. It fills in `ask` as far as it gets.
OrRefusal<void> ReadRequestTarget(net::HttpParser& request, const std::optional<policy::Url>& inside,
                                  RequestTarget& asked);

}  // namespace proofbox::supervisor
