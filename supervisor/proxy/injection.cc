#include "supervisor/proxy/injection.h"

#include <charconv>

#include "lib/base/percent.h"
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

std::string FormDecoded(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    std::uint8_t byte = text[at] == '+' ? ' ' : text[at];
    if (const char* digits = text.data() + at + 1; text[at] == '%' && at + 2 < text.size()) {
      const bool escaped = std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
      escaped ? void(at += 2) : void(byte = '%');
    }
    out += static_cast<char>(byte);
  }
  return out;
}

// Only where the client has put the placeholder, so that the path which the rules allowed is the one that is asked for.
void InjectIntoPath(std::string& target, const policy::Credential& credential, const std::string& encoded_value) {
  const std::string_view path = policy::WithoutQuery(target);
  const auto segments = Split(path, '/');
  if (credential.path_segment >= std::ssize(segments)) return;
  const std::string_view segment = segments[credential.path_segment];
  if (segment == credential.prefix + policy::PlaceholderOf(credential.name))
    target.replace(segment.data() - path.data(), segment.size(), credential.prefix + encoded_value);
}

void InjectIntoQuery(std::string& target, const std::string& name, const std::string& value) {
  const std::string_view before_fragment = std::string_view(target).substr(0, target.find('#'));
  const std::string_view path = policy::WithoutQuery(before_fragment);
  target =
      Cat(path, "?", WithField(before_fragment.substr(std::min(path.size() + 1, before_fragment.size())), name, value));
}

}  // namespace

std::string WithField(std::string_view fields, std::string_view name, std::string_view value) {
  std::vector<std::string_view> kept = Split(fields, '&');
  std::erase_if(kept, [name](std::string_view field) {
    return field.empty() || FormDecoded(field.substr(0, field.find('='))) == name;
  });
  const std::string added = Cat(PercentEncoded(name), "=", PercentEncoded(value));
  kept.emplace_back(added);
  return Join(kept, "&");
}

std::vector<std::string> Inject(net::HttpHead& head, const policy::Credential& credential, const std::string& value) {
  std::vector<std::string> encoded;
  const auto as_basic = [&encoded](const std::string& pair) {
    return Cat(kBasic, encoded.emplace_back(EncodeBase64(pair)));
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
  head.Set("Accept-Encoding", "identity");  // so that an echo can be masked
  if (!credential.header.empty()) head.Set(credential.header, credential.prefix + value);
  if (!credential.basic_auth_user.empty())
    head.Set("Authorization", as_basic(Cat(credential.basic_auth_user, ":", value)));
  if (credential.path_segment > 0)
    InjectIntoPath(head.target, credential, encoded.emplace_back(PercentEncoded(value, "-._~:")));
  if (!credential.query.empty()) InjectIntoQuery(head.target, credential.query, value);
  if (!credential.query.empty() || !credential.form.empty()) encoded.push_back(PercentEncoded(value));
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
