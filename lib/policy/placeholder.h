#pragma once

#include <string>

#include "lib/base/crypto.h"

namespace proofbox::policy {

inline constexpr std::string_view kPlaceholderPrefix = "proofbox-placeholder-";

// What a sandbox has in place of a credential's value. It is no secret, and none is the start of another.
inline std::string PlaceholderOf(std::string_view credential) {
  return std::string(kPlaceholderPrefix) + Digest({credential}).substr(0, 16);
}

}  // namespace proofbox::policy
