#include "lib/kube/server_url.h"

namespace proofbox::kube {

Result<ServerUrl> ServerUrl::Parse(std::string_view url) {
  constexpr std::string_view kScheme = "https://";
  if (!url.starts_with(kScheme)) return Fail("the server must be an https:// URL");
  std::string_view rest = url.substr(kScheme.size());
  while (rest.ends_with('/')) rest.remove_suffix(1);
  std::string_view host = rest.substr(0, rest.find('/'));
  ServerUrl parsed{.authority = std::string(host), .prefix = std::string(rest.substr(host.size()))};
  if (const auto colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    const std::uint64_t port = ParseUnsigned(host.substr(colon + 1)).value_or(0);
    if (port == 0 || port > UINT16_MAX) return Fail("the server ", Quote(url), " has no valid port");
    parsed.port = static_cast<std::uint16_t>(port);
    host = host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || rest.find_first_of("@?# \t\r\n") != std::string_view::npos)
    return Fail("the server ", Quote(url), " must be a host, with at most a port and a path");
  parsed.host = host;
  return parsed;
}

}  // namespace proofbox::kube
