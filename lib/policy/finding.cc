#include "lib/policy/finding.h"

#include <algorithm>

#include "lib/api/checks.h"
#include "lib/api/foreign_kinds.h"

namespace proofbox::policy {

const Waivers& WaivableRules() {
  static const Waivers kRules = {rule::kAnyHost,     rule::kBroadCidr,      rule::kBroadCredential, rule::kControlPlane,
                                 rule::kOpenIngress, rule::kPublicWildcard, rule::kSharedKernel};
  return kRules;
}

std::string ProblemWithWaiver(const std::string& name) {
  if (WaivableRules().contains(name) || name == check::kNodeAccess) return "";
  const auto parts = Split(name, '/');
  std::vector<std::string> forms;
  for (const ForeignKind& each : kForeignKinds) {
    if (parts.size() == (each.namespaced ? 3 : 2) && parts[0] == each.name && std::ranges::count(parts, "") == 0)
      return "";
    forms.push_back(Cat(each.name, each.namespaced ? "/NAMESPACE/NAME" : "/NAME"));
  }
  return Cat(Quote(name), " cannot be waived. Choose from: ", Join(WaivableRules(), ", "), ", ", check::kNodeAccess,
             ", ", Join(forms, ", "), ".");
}

void Waive(Findings& findings, const Waivers& waivers) {
  std::erase_if(findings, [&waivers](const Finding& finding) {
    return waivers.contains(finding.rule) && WaivableRules().contains(finding.rule);
  });
}

std::string Describe(const Findings& findings) {
  constexpr std::size_t kMostShown = 40;  // a condition's message has a size limit
  std::vector<std::string> lines;
  for (const Finding& finding : findings) {
    if (lines.size() == kMostShown) {
      lines.push_back(Cat("and ", findings.size() - kMostShown, " more"));
      break;
    }
    lines.push_back(finding.ToString());
  }
  return Join(lines, "\n");
}

}  // namespace proofbox::policy
