#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace proofbox {

inline std::string_view AsText(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

inline void Require(bool holds) {
  if (!holds) std::abort();
}

}  // namespace proofbox
