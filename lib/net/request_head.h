#pragma once

#include <string>
#include <string_view>

#include "lib/base/result.h"

namespace proofbox::net {

struct RequestHead {
  std::string method;
  std::string target;
};

// Checks an HTTP/1 request line and its headers, given without the blank line that ends them.
Result<RequestHead> ParseRequestHead(std::string_view head);

}  // namespace proofbox::net
