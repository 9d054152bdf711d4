#include "gateway/http/fields.h"

#include <nlohmann/json.hpp>

#include "gateway/http/refusal.h"

namespace proofbox::gateway {
namespace {

bool HoldsOnlyText(const Json& values) {
  return std::all_of(values.begin(), values.end(), [](const Json& each) { return each.is_string(); });
}

}  // namespace

Fields::Fields(const Json& object, std::string path) : object_(object), path_(std::move(path)) {
  if (!object.is_object() && !object.is_null())
    throw Refusal(kInvalid, path_.empty() ? "the request" : path_, " must be an object");
}

bool Fields::Has(const char* name) const { return !At(object_, name).is_null(); }

const Json& Fields::Raw(const char* name) {
  read_.emplace(name);
  return At(object_, name);
}

const Json& Fields::Typed(const char* name, bool fits, const char* expected) {
  if (Has(name) && !fits) throw Refusal(kInvalid, MemberPath(path_, name), " must be ", expected);
  return Raw(name);
}

std::string Fields::Text(const char* name) {
  Typed(name, Raw(name).is_string(), "a string");
  return TextAt(object_, name);
}

std::string Fields::RequiredText(const char* name) {
  std::string text = Text(name);
  if (text.empty()) throw Refusal(kInvalid, MemberPath(path_, name), " is required");
  return text;
}

std::optional<bool> Fields::Flag(const char* name) {
  const Json& value = Typed(name, Raw(name).is_boolean(), "true or false");
  return value.is_null() ? std::nullopt : std::optional(value.get<bool>());
}

std::optional<std::int64_t> Fields::Integer(const char* name, std::int64_t least, std::int64_t most) {
  const Json& value = Raw(name);
  const double number = value.is_number_integer() ? value.get<double>() : 0;
  const bool fits =
      value.is_number_integer() && number >= static_cast<double>(least) && number <= static_cast<double>(most);
  Typed(name, fits, Cat("a whole number from ", least, " to ", most).c_str());
  return value.is_null() ? std::nullopt : std::optional(value.get<std::int64_t>());
}

std::vector<std::string> Fields::Texts(const char* name) {
  Typed(name, Raw(name).is_array() && HoldsOnlyText(Raw(name)), "a list of strings");
  return StringsAt(object_, name);
}

StringMap Fields::TextMap(const char* name) {
  Typed(name, Raw(name).is_object() && HoldsOnlyText(Raw(name)), "an object whose values are strings");
  return StringMapAt(object_, name);
}

Fields Fields::Object(const char* name) { return Fields(Raw(name), MemberPath(path_, name)); }

void Fields::RefuseOthers() const {
  for (const auto& [name, value] : object_.items()) {
    const bool asks_for_nothing =
        value.empty() || value == false || (value.is_string() && value.get_ref<const std::string&>().empty());
    if (!read_.contains(name) && !asks_for_nothing)
      throw Refusal(kUnsupported, "Proofbox does not support ", Quote(MemberPath(path_, name)), ". Leave it out.");
  }
}

std::size_t TextSizeOf(const Json& value) {
  if (!value.is_structured()) return value.is_string() ? value.get_ref<const std::string&>().size() : 1;
  std::size_t size = 0;
  for (const auto& [name, member] : value.items()) size += name.size() + TextSizeOf(member);
  return size;
}

}  // namespace proofbox::gateway
