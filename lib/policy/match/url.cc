#include "lib/policy/match/url.h"

namespace proofbox::policy {
namespace {

std::uint16_t DefaultPort(bool tls) { return tls ? 443 : 80; }

}  // namespace

Result<Target> ParseAuthority(std::string_view authority, std::uint16_t default_port) {
  const bool has_port = authority.find(':') != std::string_view::npos && !authority.ends_with(']');
  return has_port ? Target::Parse(authority) : Target::Parse(Cat(authority, ":", default_port));
}

std::string_view WithoutQuery(std::string_view path_and_query) {
  return path_and_query.substr(0, path_and_query.find('?'));
}

Result<Url> Url::Parse(std::string_view written) {
  const auto scheme_end = written.find("://");
  const std::string scheme = Lowercase(written.substr(0, scheme_end));
  const bool tls = scheme == "https" || scheme == "wss";
  if (scheme_end == std::string_view::npos || !(tls || scheme == "http" || scheme == "ws")) {
    return Fail(R"(the URL does not start with "https://" or "http://".)");
  }
  written.remove_prefix(scheme_end + 3);
  written = written.substr(0, written.find('#'));
  const std::string_view authority = written.substr(0, written.find_first_of("/?"));
  // Not quoted, since what comes before the sign may be a password.
  if (authority.find('@') != std::string_view::npos) return Fail("the URL has a user name. Remove it.");
  auto target = ParseAuthority(authority, DefaultPort(tls));
  if (!target) return Fail(target.error());
  const std::string_view rest = written.substr(authority.size());
  return Url{std::move(*target), tls, Cat(rest.starts_with('/') ? "" : "/", rest)};
}

std::string Url::ToString() const {
  std::string authority = target.ToString();
  if (target.port == DefaultPort(tls)) authority.resize(authority.rfind(':'));
  return Cat(tls ? "https://" : "http://", authority, path_and_query);
}

}  // namespace proofbox::policy
