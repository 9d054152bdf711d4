#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace proofbox {

// Specialised beside each enum with its names in the API, in the order of its values.
template <class Enum>
inline constexpr std::array<std::string_view, 0> kNames{};

template <class Enum>
concept NamedEnum = !kNames<Enum>.empty();

template <NamedEnum Enum>
constexpr std::string_view NameOf(Enum value) {
  return kNames<Enum>.at(static_cast<std::size_t>(value));
}

template <NamedEnum Enum>
std::optional<Enum> FromName(std::string_view name) {
  const auto found = std::find(kNames<Enum>.begin(), kNames<Enum>.end(), name);
  if (found == kNames<Enum>.end()) return std::nullopt;
  return static_cast<Enum>(found - kNames<Enum>.begin());
}

}  // namespace proofbox
