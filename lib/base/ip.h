#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace proofbox {

// An IPv4 address is held in its IPv6-mapped form, so the two spellings are one value.
struct IpAddress {
  using Bytes = std::array<std::uint8_t, 16>;
  Bytes bytes{};

  // Dotted decimal or IPv6, without brackets or a zone.
  static std::optional<IpAddress> Parse(std::string_view text);
  static IpAddress FromV4(const void* four_bytes);
  static IpAddress Loopback();

  bool is_v4() const;
  std::string ToString() const;
  auto operator<=>(const IpAddress&) const = default;
};

struct IpRange {
  IpAddress first;
  int bits = 0;  // of the IPv6 form: an IPv4 /16 has 112

  // CIDR notation. Bits past the prefix are cleared.
  static std::optional<IpRange> Parse(std::string_view text);

  bool Contains(const IpAddress& address) const;
  bool Contains(const IpRange& other) const { return bits <= other.bits && Contains(other.first); }
  bool Overlaps(const IpRange& other) const { return Contains(other) || other.Contains(*this); }
  std::string ToString() const;
};

struct Endpoint {
  IpAddress address;  // to listen on every address, leave it unspecified
  std::uint16_t port = 0;

  std::string ToString() const;
  bool operator==(const Endpoint&) const = default;
};

}  // namespace proofbox
