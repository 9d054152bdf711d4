#include "lib/policy/match/host.h"

#include <arpa/inet.h>

#include <algorithm>

namespace proofbox::policy {
namespace {

constexpr std::size_t kLongestName = 253;
constexpr std::size_t kLongestLabel = 63;

Host FromAddress(const IpAddress& address) { return {address.ToString(), address}; }

// Says how to write what people most often put where a host belongs.
std::string Advice(std::string_view written) {
  if (std::ranges::any_of(written, [](unsigned char c) { return c > 127; })) {
    return "Write an international name in Punycode (xn--).";
  }
  if (written.find('*') != std::string_view::npos) return R"(A wildcard is a leading "*." or "**.".)";
  if (const auto scheme = written.find("://"); scheme != std::string_view::npos) written.remove_prefix(scheme + 3);
  const auto end = written.find_first_of(":/");
  const std::string_view bare = written.substr(0, end);
  if (bare.empty() || bare.find_first_of(" @[") != std::string_view::npos) return R"(Write it like "example.com".)";
  const bool has_port = end != std::string_view::npos && written[end] == ':';
  return Cat("Write the host alone, as ", Quote(bare), has_port ? ", and the port under ports." : ".");
}

}  // namespace

Result<Host> Host::Parse(std::string_view written) {
  const bool bracketed = written.starts_with('[') && written.ends_with(']');
  if (const auto address = IpAddress::Parse(bracketed ? written.substr(1, written.size() - 2) : written)) {
    return FromAddress(*address);
  }
  std::string name = Lowercase(written);
  if (name.ends_with('.')) name.pop_back();
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos) {
    return Fail(Quote(written), " is not a host. ", Advice(written));
  }
  if (in_addr v4{}; inet_aton(name.c_str(), &v4) != 0) return FromAddress(IpAddress::FromV4(&v4));
  const auto labels = Split(name, '.');
  const auto misfit = [](std::string_view label) { return label.empty() || label.size() > kLongestLabel; };
  if (name.size() > kLongestName || std::ranges::any_of(labels, misfit)) {
    return Fail(Quote(written), " is not a host. A name has up to 253 characters, in labels of 1 to 63.");
  }
  if (labels.back().find_first_not_of("0123456789") == std::string_view::npos) {
    return Fail(Quote(written), " is neither an IP address nor a name, which cannot end in a number.");
  }
  return Host{std::move(name), std::nullopt};
}

Result<Target> Target::Parse(std::string_view authority) {
  const auto colon = authority.rfind(':');
  const auto port = colon == std::string_view::npos ? std::nullopt : ParseUnsigned(authority.substr(colon + 1));
  const std::string_view written = authority.substr(0, colon);
  const bool bare_v6 = written.find(':') != std::string_view::npos && !written.starts_with('[');
  if (!port || *port == 0 || *port > UINT16_MAX || bare_v6) {
    return Fail(Quote(authority), " is not of the form host:port.");
  }
  auto host = Host::Parse(written);
  if (!host) return Fail(host.error());
  return Target{std::move(*host), static_cast<std::uint16_t>(*port)};
}

std::string Target::ToString() const {
  return host.address ? Endpoint{*host.address, port}.ToString() : Cat(host.text, ":", port);
}

Result<HostPattern> HostPattern::Parse(std::string_view written) {
  if (written == "**" || written == "**.") return HostPattern{Wildcard::kAnyName, {}};
  const Wildcard wildcard = written.starts_with("**.")  ? Wildcard::kManyLabels
                            : written.starts_with("*.") ? Wildcard::kOneLabel
                                                        : Wildcard::kNone;
  auto base = Host::Parse(wildcard == Wildcard::kNone ? written : written.substr(written.find('.') + 1));
  if (!base) return Fail(base.error());
  if (wildcard != Wildcard::kNone && base->address) {
    return Fail(Quote(written), " puts a wildcard on an IP address. List the addresses one by one.");
  }
  return HostPattern{wildcard, std::move(*base)};
}

bool HostPattern::Matches(const Host& host) const {
  if (wildcard == Wildcard::kNone) return host.text == base.text;
  if (host.address) return false;
  if (wildcard == Wildcard::kAnyName) return true;
  if (host.text.size() <= base.text.size() + 1 || !host.text.ends_with(base.text)) return false;
  const std::size_t dot = host.text.size() - base.text.size() - 1;
  return wildcard == Wildcard::kOneLabel ? host.text.find('.') == dot : host.text[dot] == '.';
}

std::string HostPattern::ToString() const {
  if (wildcard == Wildcard::kNone) return base.text;
  if (wildcard == Wildcard::kAnyName) return "**";
  return Cat(wildcard == Wildcard::kOneLabel ? "*." : "**.", base.text);
}

}  // namespace proofbox::policy
