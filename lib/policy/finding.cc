#include "lib/policy/finding.h"

namespace proofbox::policy {

std::string Describe(const Findings& findings) {
  constexpr std::size_t kMostShown = 40;  // a condition's message has a size limit
  std::vector<std::string> lines;
  for (const Finding& finding : findings) {
    if (lines.size() == kMostShown) {
      lines.push_back(Cat("and ", findings.size() - kMostShown, " more"));
      break;
    }
    lines.push_back(Cat(finding.path, ": ", finding.message, " [", finding.rule, "]"));
  }
  return Join(lines, "\n");
}

}  // namespace proofbox::policy
