#pragma once

#include <cstdint>
#include <string>

#include "lib/base/result.h"

namespace proofbox::kube {

struct ServerUrl {
  std::string authority;  // as written
  std::string host;       // an IPv6 address has no brackets
  std::uint16_t port = 443;
  std::string prefix;  // of every path, where a gateway serves several clusters

  static Result<ServerUrl> Parse(std::string_view url);
};

}  // namespace proofbox::kube
