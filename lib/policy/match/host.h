#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/ip.h"
#include "lib/base/result.h"

namespace proofbox::policy {

// A name or an IP literal, in one spelling: lowercase with no trailing dot, or the address's usual form.
struct Host {
  std::string text;
  std::optional<IpAddress> address;

  // Reads every spelling of an IPv4 address that a resolver would, such as 0x7f.1.
  static Result<Host> Parse(std::string_view written);
};

// What a client asks to reach.
struct Target {
  Host host;
  std::uint16_t port = 0;

  // `host:port`, with an IPv6 literal in brackets.
  static Result<Target> Parse(std::string_view authority);
  std::string ToString() const;
};

struct HostPattern {
  enum class Wildcard {
    kNone,
    kOneLabel,    // *.example.com
    kManyLabels,  // **.example.com
    kAnyName,     // **
  };
  Wildcard wildcard{};
  Host base;

  static Result<HostPattern> Parse(std::string_view written);
  bool Matches(const Host& host) const;
  std::string ToString() const;
};

}  // namespace proofbox::policy
