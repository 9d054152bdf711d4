#pragma once

#include "lib/policy/match/host.h"

namespace proofbox::policy {

// An http, https, ws or wss URL.
struct Url {
  Target target;
  bool tls = false;
  std::string path_and_query;  // as written; it starts with a slash

  static Result<Url> Parse(std::string_view written);
  std::string ToString() const;
};

// `host` or `host:port`, as in a URL or a Host header.
Result<Target> ParseAuthority(std::string_view authority, std::uint16_t default_port);

std::string_view WithoutQuery(std::string_view path_and_query);

}  // namespace proofbox::policy
