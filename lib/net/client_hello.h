#pragma once

#include <string>
#include <string_view>

namespace proofbox::net {

// What a client's first bytes say.
struct Opening {
  enum class Kind { kIncomplete, kNotTls, kClientHello, kMalformed };

  Kind kind{};
  std::string server_name;  // empty if it gives none
};

// Follows a ClientHello across records. Past 64 KiB it is never incomplete.
Opening ReadOpening(std::string_view bytes);

}  // namespace proofbox::net
