#include "lib/policy/finding.h"

namespace proofbox::policy {

const Waivers& WaivableRules() {
  static const Waivers kRules = {rule::kAnyHost,     rule::kBroadCidr,      rule::kBroadCredential, rule::kControlPlane,
                                 rule::kOpenIngress, rule::kPublicWildcard, rule::kSharedKernel};
  return kRules;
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
