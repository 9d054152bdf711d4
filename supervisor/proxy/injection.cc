#include "supervisor/proxy/injection.h"

#include "lib/policy/placeholder.h"

namespace proofbox::supervisor {
namespace {

constexpr std::string_view kBasic = "Basic ";

std::optional<std::string> InsideBasic(std::string_view value) {
  if (!net::SameName(value.substr(0, kBasic.size()), kBasic)) return std::nullopt;
  const auto decoded = DecodeBase64(value.substr(kBasic.size()));
  return decoded ? std::optional(*decoded) : std::nullopt;
}

bool ReplaceAll(std::string& text, const std::string& old_part, const std::string& new_part) {
  bool replaced = false;
  for (auto at = text.find(old_part); at != std::string::npos; at = text.find(old_part, at + new_part.size())) {
    text.replace(at, old_part.size(), new_part);
    replaced = true;
  }
  return replaced;
}

bool HasPlaceholder(std::string_view text) { return text.find(policy::kPlaceholderPrefix) != std::string_view::npos; }

}  // namespace

std::vector<std::string> Inject(net::HttpHead& head, const policy::Credential& credential, const std::string& value) {
  std::vector<std::string> encoded;
  const auto as_basic = [&encoded](const std::string& pair) {
    return Cat(kBasic, encoded.emplace_back(EncodeBase64(pair)));
  };
  const auto set = [&head](const std::string& name, std::string text) {
    head.Remove(name);
    head.headers.push_back({name, std::move(text)});
  };
  // A credential that is only injected stays out of headers that the sandbox chooses.
  if (!credential.env.empty()) {
    const std::string placeholder = policy::PlaceholderOf(credential.name);
    for (net::Header& header : head.headers) {
      ReplaceAll(header.value, placeholder, value);
      if (auto pair = InsideBasic(header.value); pair && ReplaceAll(*pair, placeholder, value))
        header.value = as_basic(*pair);
    }
  }
  set("Accept-Encoding", "identity");  // so that an echo can be masked
  if (!credential.header.empty()) set(credential.header, credential.prefix + value);
  if (!credential.basic_auth_user.empty()) set("Authorization", as_basic(Cat(credential.basic_auth_user, ":", value)));
  return encoded;
}

OrRefusal<void> CheckPlaceholders(const net::HttpHead& head, const std::string& credential) {
  const auto has_other = [&credential](std::string_view text) {
    if (!HasPlaceholder(text)) return false;
    std::string rest(text);
    if (!credential.empty()) ReplaceAll(rest, policy::PlaceholderOf(credential), " ");
    return HasPlaceholder(rest);
  };
  for (const auto& [name, value] : head.headers) {
    if (HasPlaceholder(name) || has_other(value) || has_other(InsideBasic(value).value_or(""))) {
      return Refused(wire::kDenied, "the header ", Quote(name),
                     " holds the placeholder of a credential that this request may not carry");
    }
  }
  return {};
}

}  // namespace proofbox::supervisor
