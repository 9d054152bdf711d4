#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"

namespace proofbox {

using Json = nlohmann::json;
using StringMap = std::map<std::string, std::string, std::less<>>;

// Copying or printing a value recurses, so nesting is capped on the way in.
inline constexpr int kMaxJsonDepth = 64;

Result<Json> ParseJson(std::string_view text);

// Reads what is nested too deeply as null, so that one odd object does not spoil the list that holds it.
Result<Json> ParseJsonPruned(std::string_view text);

// Compact, with sorted keys. Bytes that are not UTF-8 are replaced.
std::string Dump(const Json& value);

// The same for people and for git: indented, with a final newline.
std::string DumpIndented(const Json& value);

// YAML's `key:` with no value arrives as null, and means that the key is absent.
Json WithoutNullMembers(const Json& value);

// These follow a dotted path, and give an empty value for what is missing or of another type.
const Json& At(const Json& value, std::string_view path);
const Json& ListAt(const Json& value, std::string_view path);
std::string TextAt(const Json& value, std::string_view path);
std::int64_t IntegerAt(const Json& value, std::string_view path);
bool IsTrueAt(const Json& value, std::string_view path);
StringMap StringMapAt(const Json& value, std::string_view path);
std::vector<std::string> StringsAt(const Json& value, std::string_view path);

// How messages name a member: `spec.egress`, or `labels["a.b"]`.
std::string MemberPath(std::string_view parent, std::string_view key);

// The value under `key`, or the empty string.
std::string ValueOf(const StringMap& map, std::string_view key);

}  // namespace proofbox
