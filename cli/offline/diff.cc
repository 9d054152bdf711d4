#include "cli/offline/diff.h"

#include <nlohmann/json.hpp>
#include <ostream>

#include "lib/policy/difference.h"

namespace proofbox::cli {
namespace {

using Gains = std::vector<policy::Gain>;

Gains Distinct(Gains gains) {
  std::set<std::string> seen;
  std::erase_if(gains, [&seen](const policy::Gain& gain) { return !seen.insert(gain.what).second; });
  return gains;
}

Json ToJson(const Gains& gains) {
  Json list = Json::array();
  for (const auto& [field, what, request] : gains) {
    list.push_back({{"path", field}, {"message", what}, {"example", request.empty() ? Json() : Json(request)}});
  }
  return list;
}

std::string Section(const char* heading, const char* sign, const Gains& gains) {
  std::string text = gains.empty() ? "" : heading;
  for (const policy::Gain& gain : gains) text += Cat(sign, gain.what, "  (", gain.field, ")\n");
  return text;
}

}  // namespace

int Diff(const PolicyFile& before, const PolicyFile& after, const Console& console) try {
  const auto is_unlimited = [](const PolicyFile& file) {
    return std::ranges::any_of(file.policy.egress.allows(),
                               [](const policy::Rule& rule) { return rule.hosts.empty(); });
  };
  if (is_unlimited(before) || is_unlimited(after))
    return console.Complain("a boundary without egress cannot be compared.");
  if (before.other_limits != after.other_limits) {
    return console.Complain("of a boundary, only the egress can be compared, and these differ in more than that.");
  }
  const Gains gained = Distinct(policy::GainsOf(after.policy, before.policy, policy::Examples::kAll));
  const Gains lost = Distinct(policy::GainsOf(before.policy, after.policy, policy::Examples::kAll));
  const bool same = gained.empty() && lost.empty();
  if (console.json) {
    console.out << DumpIndented({{"newlyAllows", ToJson(gained)}, {"noLongerAllows", ToJson(lost)}});
  } else {
    console.out << (same ? "Both allow the same.\n" : "") << Section("Newly allows:\n", "+ ", gained)
                << Section("No longer allows:\n", "- ", lost);
  }
  return same ? kExitYes : kExitNo;
} catch (const policy::TooComplex&) {
  return console.Complain(Cat("comparing these takes more than ", policy::kWorkLimit, " steps."));
}

}  // namespace proofbox::cli
