#pragma once

#include <string>
#include <string_view>

namespace proofbox::net {

// What a client's first bytes say.
struct FirstBytes {
  enum class Kind { kIncomplete, kNotTls, kClientHello, kMalformed };

  Kind kind{};
  std::string server_name;  // empty if it gives none
};

// Follows a ClientHello across records. Past 64 KiB it is never incomplete.
FirstBytes ReadFirstBytes(std::string_view bytes);

}  // namespace proofbox::net
