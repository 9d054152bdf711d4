#include "lib/kube/selector.h"

#include <nlohmann/json.hpp>

namespace proofbox::kube {

Selector::Selector(const Json& selector) {
  for (const auto& [key, value] : StringMapAt(selector, "matchLabels")) requirements_.push_back({key, {value}});
  for (const Json& expression : ListAt(selector, "matchExpressions")) {
    const std::string verb = TextAt(expression, "operator");
    requirements_.push_back(
        {TextAt(expression, "key"), StringsAt(expression, "values"), verb == "NotIn" || verb == "DoesNotExist"});
  }
}

bool Selector::Matches(const StringMap& labels) const {
  return std::ranges::all_of(requirements_, [&labels](const Requirement& requirement) {
    const auto label = labels.find(requirement.key);
    const bool has = label != labels.end() &&
                     (requirement.values.empty() || std::ranges::count(requirement.values, label->second) > 0);
    return has != requirement.negated;
  });
}

}  // namespace proofbox::kube
