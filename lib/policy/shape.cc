#include "lib/policy/shape.h"

#include <nlohmann/json.hpp>
#include <numeric>

namespace proofbox::policy {
namespace {

// These bound the time and the findings of a review.
constexpr std::size_t kLargestSpec = 512 << 10;
constexpr std::size_t kLongestList = 1000;

const Json& Shapes() {
  static const Json kShapes = Json::parse(
#include "shapes.inc"
  );
  return kShapes;
}

std::size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c == b[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

std::string Suggestion(const std::string& unknown, const Json& shape) {
  std::string advice = "Remove it, or check its indentation.";
  std::size_t closest = 3;
  for (const auto& known : shape.items()) {
    const std::size_t distance = EditDistance(Lowercase(unknown.substr(0, 64)), Lowercase(known.key()));
    if (distance >= closest) continue;
    closest = distance;
    advice = Cat("Did you mean ", Quote(known.key()), "?");
  }
  return advice;
}

bool IsQuantity(const Json& value) {
  if (!value.is_string()) return value.is_number();
  const auto& text = value.get_ref<const std::string&>();
  const auto digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string unit = text.substr(digits);
  const bool exponent = (unit.starts_with('e') || unit.starts_with('E')) && ParseUnsigned(unit.substr(1));
  const auto units = Split(" n u m k M G T P E Ki Mi Gi Ti Pi Ei", ' ');
  return digits > 0 && (exponent || std::ranges::count(units, unit) > 0);
}

void CheckScalar(const Field& field, std::string_view type) {
  const Json& value = field.value();
  const auto expect = [&field](bool holds, std::string_view what) {
    if (!holds) field.Reject(rule::kInvalidValue, "must be ", what, ".");
  };
  if (type == "string") return expect(value.is_string(), "a string; quote it");
  if (type == "integer") return expect(value.is_number_integer(), "a whole number");
  if (type == "boolean") return expect(value.is_boolean(), "true or false");
  if (type == "duration") return expect(value.is_string(), "a duration with its unit, such as 30s");
  if (type == "port") return expect(value.is_number_integer() || value.is_string(), "a port's number or name");
  if (type == "quantity") return expect(IsQuantity(value), "a quantity, such as 500m or 512Mi");
  const auto choices = Split(type, '|');
  expect(std::ranges::count(choices, field.Text()) > 0, (choices.size() > 1 ? "one of " : "") + Join(choices, ", "));
}

void CheckType(const Field& field, std::string_view type);

void CheckMember(const Field& member, const Json& description) {
  std::string_view type = description.get_ref<const std::string&>();
  if (type.ends_with('!')) {
    type.remove_suffix(1);
    const bool empty = member.value().is_string() ? member.Text().empty() : member.value() == Json::array();
    if (!member.present() || empty) return member.Reject(rule::kInvalidValue, "is required, and must not be empty.");
  }
  if (member.present()) CheckType(member, type);
}

void CheckObject(const Field& object, const Json& shape) {
  for (const std::string& key : object.Keys()) {
    if (!shape.contains(key)) object[key].Reject(rule::kUnknownField, "unknown field. ", Suggestion(key, shape));
  }
  for (const auto& [key, description] : shape.items()) {
    const bool required = description.get_ref<const std::string&>().ends_with('!');
    if (required || object.value().contains(key)) CheckMember(object[key], description);
  }
}

void CheckType(const Field& field, std::string_view type) {
  if (type == "judged") return;
  if (type == "unbuilt") {
    return field.Reject(rule::kUnsupportedField, "this version of Proofbox does not support this field. Remove it.");
  }
  if (type.starts_with("[]")) {
    if (!field.value().is_array()) return field.Reject(rule::kInvalidValue, "must be a list.");
    if (field.value().size() > kLongestList) {
      return field.Reject(rule::kTooLarge, "has ", field.value().size(), " items, and the limit is ", kLongestList,
                          ".");
    }
    for (const Field& item : field.Items()) CheckType(item, type.substr(2));
    return;
  }
  const auto shape = Shapes().find(type);
  if (shape == Shapes().end() && !type.starts_with("{}")) return CheckScalar(field, type);
  if (!field.value().is_object()) return field.Reject(rule::kInvalidValue, "must be a mapping.");
  if (shape != Shapes().end()) return CheckObject(field, *shape);
  for (const std::string& key : field.Keys()) CheckType(field[key], type.substr(2));
}

}  // namespace

bool CheckShape(const Field& field, std::string_view type) {
  if (const std::size_t size = Dump(field.value()).size(); size > kLargestSpec) {
    field.Reject(rule::kTooLarge, "is ", size, " bytes as JSON, and the limit is ", kLargestSpec, ".");
    return false;
  }
  CheckType(field, type);
  return !field.AnyFinding(rule::kInvalidValue) && !field.AnyFinding(rule::kTooLarge);
}

}  // namespace proofbox::policy
