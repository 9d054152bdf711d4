#include "lib/policy/field.h"

#include <nlohmann/json.hpp>

namespace proofbox::policy {

namespace {

constexpr std::size_t kMostFindings = 2000;

bool IsInside(std::string_view path, std::string_view outer) {
  return path.starts_with(outer) &&
         (path.size() == outer.size() || path[outer.size()] == '.' || path[outer.size()] == '[');
}

}  // namespace

void Field::Report(Finding finding) const {
  if (findings_->size() >= kMostFindings) {
    // This cannot be waived, so nothing passes because its finding was left out.
    if (findings_->back().rule == rule::kTooLarge) return;
    return findings_->push_back({rule::kTooLarge, "spec", Cat("has more than ", kMostFindings, " findings.")});
  }
  const auto explains = [&finding](const Finding& earlier) {
    return earlier.rule == rule::kInvalidValue && IsInside(finding.path, earlier.path);
  };
  if (std::ranges::none_of(*findings_, explains)) findings_->push_back(std::move(finding));
}

bool Field::IsMalformed() const {
  return findings_->size() >= kMostFindings || std::ranges::any_of(*findings_, [this](const Finding& finding) {
           return finding.IsAboutForm() && IsInside(finding.path, path_);
         });
}

Field Field::operator[](std::string_view key) const {
  static const Json kAbsent;
  const auto member = value_->find(key);
  return {member == value_->end() ? kAbsent : *member, MemberPath(path_, key), *findings_};
}

std::vector<Field> Field::Items() const {
  std::vector<Field> items;
  if (!value_->is_array()) return items;
  for (const Json& item : *value_) items.emplace_back(item, Cat(path_, "[", items.size(), "]"), *findings_);
  return items;
}

std::vector<std::string> Field::Keys() const {
  std::vector<std::string> keys;
  if (!value_->is_object()) return keys;
  for (const auto& member : value_->items()) keys.push_back(member.key());
  return keys;
}

bool Field::present() const { return !value_->is_null(); }
bool Field::IsEmptyList() const { return value_->is_array() && value_->empty(); }
bool Field::IsTrue() const { return *value_ == true; }
bool Field::IsFalse() const { return *value_ == false; }
std::string Field::Text() const { return value_->is_string() ? value_->get<std::string>() : ""; }

std::optional<std::int64_t> Field::Integer() const {
  if (!value_->is_number_integer()) return std::nullopt;
  return value_->get<std::int64_t>();
}

bool Field::AnyFinding(std::string_view rule) const { return std::ranges::count(*findings_, rule, &Finding::rule) > 0; }

std::vector<Field> ContainersOf(const Field& pod_spec) {
  std::vector<Field> containers = pod_spec["initContainers"].Items();
  for (Field& container : pod_spec["containers"].Items()) containers.push_back(std::move(container));
  return containers;
}

}  // namespace proofbox::policy
