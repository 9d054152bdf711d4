#include "lib/api/conditions.h"

#include <nlohmann/json.hpp>

namespace proofbox {

const Condition* FindCondition(const Conditions& conditions, std::string_view type) {
  const auto found = std::ranges::find_if(conditions, [type](const Condition& each) { return *each.type == type; });
  return found == conditions.end() ? nullptr : &*found;
}

bool HasReason(const Conditions& conditions, std::string_view type, std::string_view reason) {
  const Condition* condition = FindCondition(conditions, type);
  return condition != nullptr && condition->cause->reason == reason;
}

bool IsTrue(const Conditions& conditions, std::string_view type) {
  const Condition* condition = FindCondition(conditions, type);
  return condition != nullptr && condition->status == Truth::kTrue;
}

void SetCondition(Conditions& conditions, Condition next) {
  const auto found = std::ranges::find(conditions, next.type, &Condition::type);
  if (found == conditions.end()) {
    conditions.push_back(std::move(next));
    return;
  }
  if (found->status == next.status) next.since = found->since;
  *found = std::move(next);
}

Json ToJson(const Conditions& conditions) {
  Json list = Json::array();
  for (const Condition& condition : conditions) {
    list.push_back({{"type", *condition.type},
                    {"status", NameOf(condition.status)},
                    {"reason", condition.cause->reason},
                    {"message", condition.cause->message},
                    {"lastTransitionTime", FormatTime(condition.since)},
                    {"observedGeneration", condition.observed_generation}});
  }
  return list;
}

Conditions ReadConditions(const Json& object) {
  const Json& items = ListAt(object, "status.conditions");
  Conditions conditions;
  conditions.reserve(items.size());
  for (const Json& item : items) {
    conditions.push_back({.type = TextAt(item, "type"),
                          .status = FromName<Truth>(TextAt(item, "status")).value_or(Truth::kUnknown),
                          .cause = Cause{TextAt(item, "reason"), TextAt(item, "message")},
                          .since = ParseTime(TextAt(item, "lastTransitionTime")).value_or(TimePoint()),
                          .observed_generation = IntegerAt(item, "observedGeneration")});
  }
  return conditions;
}

}  // namespace proofbox
