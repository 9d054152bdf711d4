#include "lib/net/http_head.h"

#include <strings.h>

#include <algorithm>
#include <array>

#include "lib/base/text.h"

namespace proofbox::net {

bool SameName(std::string_view a, std::string_view b) {
  return a.size() == b.size() && strncasecmp(a.data(), b.data(), a.size()) == 0;
}

std::vector<std::string_view> HttpHead::All(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const Header& header : headers) {
    if (SameName(header.name, name)) values.emplace_back(header.value);
  }
  return values;
}

std::vector<std::string> HttpHead::Tokens(std::string_view name) const {
  std::vector<std::string> tokens;
  for (const std::string_view value : All(name)) {
    for (const std::string_view item : Split(value, ',')) tokens.push_back(Lowercase(Trim(item)));
  }
  return tokens;
}

void HttpHead::Remove(std::string_view name) {
  std::erase_if(headers, [name](const Header& header) { return SameName(header.name, name); });
}

bool HttpHead::Has(std::string_view name) const {
  return std::ranges::any_of(headers, [name](const Header& header) { return SameName(header.name, name); });
}

void HttpHead::Set(const std::string& name, std::string value) {
  Remove(name);
  headers.push_back({name, std::move(value)});
}

void HttpHead::RemoveHopByHop() {
  static constexpr auto kAlways =
      std::to_array<std::string_view>({"connection", "keep-alive", "proxy-connection", "proxy-authorization",
                                       "proxy-authenticate", "te", "transfer-encoding", "upgrade", "http2-settings"});
  const std::vector<std::string> named = Tokens("connection");
  std::erase_if(headers, [&named](const Header& header) {
    const auto is_it = [&header](std::string_view name) { return SameName(header.name, name); };
    // Without these two, the next hop would read another message than this one did.
    if (is_it("host") || is_it("content-length")) return false;
    return std::ranges::any_of(kAlways, is_it) || std::ranges::any_of(named, is_it);
  });
}

void HttpHead::AppendTo(std::string& out) const {
  out += status == 0 ? Cat(method, " ", target, " HTTP/1.1\r\n") : Cat("HTTP/1.1 ", status, " ", reason, "\r\n");
  for (const Header& header : headers) out.append(header.name).append(": ").append(header.value).append("\r\n");
  out += "\r\n";
}

}  // namespace proofbox::net
