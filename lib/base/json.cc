#include "lib/base/json.h"

#include <nlohmann/json.hpp>

namespace proofbox {
namespace {

struct Span {
  std::size_t begin, end;
};

std::vector<Span> FindTooDeep(std::string_view text) {
  std::vector<Span> spans;
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string) {
      if (c == '\\') ++i;
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '{' || c == '[') {
      if (depth++ == kMaxJsonDepth) spans.push_back({i, text.size()});
    } else if (c == '}' || c == ']') {
      if (--depth == kMaxJsonDepth) spans.back().end = i + 1;
    }
  }
  return spans;
}

Result<Json> ParseShallow(std::string_view text) {
  Json value = Json::parse(text, nullptr, false);
  if (value.is_discarded()) return Fail("it is not valid JSON");
  return Result<Json>(tl::in_place, std::move(value));
}

}  // namespace

Result<Json> ParseJson(std::string_view text) {
  if (!FindTooDeep(text).empty()) return Fail("it is nested more than ", kMaxJsonDepth, " levels deep");
  return ParseShallow(text);
}

Result<Json> ParseJsonPruned(std::string_view text) {
  const auto spans = FindTooDeep(text);
  if (spans.empty()) return ParseShallow(text);
  std::string pruned;
  std::size_t kept_from = 0;
  for (const Span& span : spans) {
    pruned.append(text.substr(kept_from, span.begin - kept_from)).append("null");
    kept_from = span.end;
  }
  return ParseShallow(pruned.append(text.substr(kept_from)));
}

std::string Dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string DumpIndented(const Json& value) { return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

Json WithoutNullMembers(const Json& value) {
  if (!value.is_structured()) return value;
  Json out(value.type());
  for (const auto& [key, member] : value.items()) {
    if (value.is_array()) {
      out.push_back(WithoutNullMembers(member));
    } else if (!member.is_null()) {
      out[key] = WithoutNullMembers(member);
    }
  }
  return out;
}

const Json& At(const Json& value, std::string_view path) {
  static const Json kNull;
  const auto dot = path.find('.');
  const auto member = value.find(path.substr(0, dot));
  if (member == value.end()) return kNull;
  return dot == std::string_view::npos ? *member : At(*member, path.substr(dot + 1));
}

const Json& ListAt(const Json& value, std::string_view path) {
  static const Json kEmpty = Json::array();
  const Json& found = At(value, path);
  return found.is_array() ? found : kEmpty;
}

std::string TextAt(const Json& value, std::string_view path) {
  const Json& found = At(value, path);
  return found.is_string() ? found.get<std::string>() : "";
}

std::int64_t IntegerAt(const Json& value, std::string_view path) {
  const Json& found = At(value, path);
  return found.is_number_integer() ? found.get<std::int64_t>() : 0;
}

bool IsTrueAt(const Json& value, std::string_view path) { return At(value, path) == true; }

StringMap StringMapAt(const Json& value, std::string_view path) {
  StringMap map;
  const Json& found = At(value, path);
  if (!found.is_object()) return map;
  for (const auto& [key, member] : found.items()) {
    if (member.is_string()) map.emplace(key, member.get<std::string>());
  }
  return map;
}

std::vector<std::string> StringsAt(const Json& value, std::string_view path) {
  std::vector<std::string> strings;
  for (const Json& item : ListAt(value, path)) {
    if (item.is_string()) strings.push_back(item.get<std::string>());
  }
  return strings;
}

std::string MemberPath(std::string_view parent, std::string_view key) {
  const bool plain = !key.empty() && key.size() < 64 &&
                     std::ranges::all_of(key, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
  return plain ? Cat(parent, parent.empty() ? "" : ".", key) : Cat(parent, "[", Quote(key), "]");
}

std::string ValueOf(const StringMap& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? "" : found->second;
}

}  // namespace proofbox
