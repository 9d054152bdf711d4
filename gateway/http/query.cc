#include "gateway/http/query.h"

#include <algorithm>

#include "gateway/http/refusal.h"
#include "lib/base/percent.h"

namespace proofbox::gateway {
namespace {

std::string Decode(std::string_view written) {
  std::string spaced(written);
  std::ranges::replace(spaced, '+', ' ');
  const auto decoded = PercentDecoded(spaced);
  if (!decoded) throw Refusal(kInvalid, "the query has a % that is not followed by two hex digits");
  return *decoded;
}

// Takes a value and the semicolon after it off `rest`.
std::string TakeValue(std::string_view& rest) {
  std::string value;
  bool quoted = false;
  for (; !rest.empty() && (quoted || rest[0] != ';'); rest.remove_prefix(1)) {
    if (rest[0] == '"') {
      quoted = !quoted;
      continue;
    }
    // Browsers send a backslash as it is, so it escapes only what needs escaping.
    if (quoted && (rest.starts_with("\\\"") || rest.starts_with("\\\\"))) rest.remove_prefix(1);
    if (quoted || rest[0] != ' ') value += rest[0];
  }
  if (!rest.empty()) rest.remove_prefix(1);
  return value;
}

}  // namespace

StringMap ParseQuery(std::string_view query) {
  StringMap parameters;
  for (const std::string_view pair : Split(query, '&')) {
    const std::size_t equals = std::min(pair.find('='), pair.size());
    if (!pair.empty())
      parameters.emplace(Decode(pair.substr(0, equals)), Decode(pair.substr(std::min(equals + 1, pair.size()))));
  }
  return parameters;
}

void RefuseOtherParameters(const StringMap& query, std::initializer_list<std::string_view> known) {
  for (const auto& [name, value] : query) {
    if (std::ranges::count(known, name) == 0)
      throw Refusal(kUnsupported, "Proofbox does not support the parameter ", Quote(name), ". Leave it out.");
  }
}

std::string HeaderParameter(std::string_view header, std::string_view name) {
  TakeValue(header);
  for (std::size_t equals = 0; (equals = header.find('=')) != std::string_view::npos;) {
    const bool wanted = Lowercase(Trim(header.substr(0, equals))) == name;
    header.remove_prefix(equals + 1);
    if (std::string value = TakeValue(header); wanted) return value;
  }
  return "";
}

}  // namespace proofbox::gateway
