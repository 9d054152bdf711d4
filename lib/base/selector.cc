#include "lib/base/selector.h"

#include <nlohmann/json.hpp>

namespace proofbox {

Selector::Selector(const Json& selector) {
  for (const auto& [key, value] : StringMapAt(selector, "matchLabels")) requirements_.push_back({key, {value}});
  for (const Json& expression : ListAt(selector, "matchExpressions")) {
    const std::string verb = TextAt(expression, "operator");
    requirements_.push_back(
        {TextAt(expression, "key"), StringsAt(expression, "values"), verb == "NotIn" || verb == "DoesNotExist"});
  }
}

bool Selector::Requirement::Holds(const StringMap& labels) const {
  const auto label = labels.find(key);
  return (label != labels.end() && (values.empty() || std::ranges::count(values, label->second) > 0)) != negated;
}

bool Selector::Matches(const StringMap& labels) const {
  return std::ranges::all_of(requirements_, [&labels](const Requirement& each) { return each.Holds(labels); });
}

bool Selector::Excludes(const StringMap& some_labels) const {
  return std::ranges::any_of(requirements_, [&some_labels](const Requirement& each) {
    return some_labels.contains(each.key) && !each.Holds(some_labels);
  });
}

std::string Selector::ToString() const {
  std::vector<std::string> parts;
  for (const auto& [key, values, negated] : requirements_) {
    parts.push_back(values.empty() ? Cat(negated ? "!" : "", key)
                                   : Cat(key, negated ? " notin (" : " in (", Join(values, ","), ")"));
  }
  return Join(parts, ",");
}

}  // namespace proofbox
