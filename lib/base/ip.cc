#include "lib/base/ip.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

#include "lib/base/text.h"

namespace proofbox {
namespace {

constexpr int kV4Offset = 12;
constexpr int kV4PrefixBits = kV4Offset * 8;
constexpr IpAddress::Bytes kMappedPrefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

IpAddress Masked(IpAddress address, int bits) {
  for (std::uint8_t& byte : address.bytes) {
    byte &= 0xff00 >> std::clamp(bits, 0, 8);
    bits -= 8;
  }
  return address;
}

}  // namespace

std::optional<IpAddress> IpAddress::Parse(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  const std::string terminated(text);
  IpAddress address;
  if (inet_pton(AF_INET, terminated.c_str(), address.bytes.data()) == 1) return FromV4(address.bytes.data());
  if (inet_pton(AF_INET6, terminated.c_str(), address.bytes.data()) == 1) return address;
  return std::nullopt;
}

IpAddress IpAddress::FromV4(const void* four_bytes) {
  IpAddress address{kMappedPrefix};
  std::memcpy(&address.bytes[kV4Offset], four_bytes, 4);
  return address;
}

IpAddress IpAddress::Loopback() {
  const std::uint32_t loopback = htonl(INADDR_LOOPBACK);
  return FromV4(&loopback);
}

bool IpAddress::is_v4() const { return std::equal(bytes.begin(), bytes.begin() + kV4Offset, kMappedPrefix.begin()); }

std::string IpAddress::ToString() const {
  if (is_v4()) return Cat(bytes[12], ".", bytes[13], ".", bytes[14], ".", bytes[15]);
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

std::optional<IpRange> IpRange::Parse(std::string_view text) {
  const auto parts = Split(text, '/');
  if (parts.size() != 2) return std::nullopt;
  const auto address = IpAddress::Parse(parts[0]);
  const auto length = ParseUnsigned(parts[1]);
  const unsigned implied = parts[0].find(':') == std::string_view::npos ? kV4PrefixBits : 0;
  if (!address || !length || *length > 128 - implied) return std::nullopt;
  const int bits = static_cast<int>(*length + implied);
  return IpRange{Masked(*address, bits), bits};
}

bool IpRange::Contains(const IpAddress& address) const {
  const int whole_bytes = bits / 8, mask = 0xff00 >> (bits % 8);
  return std::equal(first.bytes.begin(), first.bytes.begin() + whole_bytes, address.bytes.begin()) &&
         (bits % 8 == 0 || (address.bytes.at(whole_bytes) & mask) == first.bytes.at(whole_bytes));
}

std::string IpRange::ToString() const {
  return Cat(first.ToString(), "/", first.is_v4() ? bits - kV4PrefixBits : bits);
}

std::string Endpoint::ToString() const {
  return address.is_v4() ? Cat(address.ToString(), ":", port) : Cat("[", address.ToString(), "]:", port);
}

}  // namespace proofbox
