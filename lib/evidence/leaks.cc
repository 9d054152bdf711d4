#include "lib/evidence/leaks.h"

namespace proofbox {
namespace {

// One leak is enough for a breach, so dropping those past this many hides none.
constexpr std::size_t kMostLeaks = 32;

std::set<std::string> Connected(const Connections& tried) {
  std::set<std::string> targets;
  for (const auto& [target, connected] : tried) {
    if (connected) targets.insert(target);
  }
  return targets;
}

}  // namespace

void OpenPaths::Add(const OpenPaths& other) {
  witness.insert(other.witness.begin(), other.witness.end());
  dns.insert(other.dns.begin(), other.dns.end());
  node.insert(other.node.begin(), other.node.end());
  outside.insert(other.outside.begin(), other.outside.end());
}

OpenPaths OpenPathsOf(const GuardReport& report) {
  return {report.witness_confirmed, report.dns_answers, Connected(report.node_access), Connected(report.direct_egress)};
}

OpenPaths OpenPathsOf(const Observation& observation) {
  OpenPaths paths = OpenPathsOf(observation.report);
  paths.Add({.witness = observation.arrivals.witness});
  return paths;
}

OpenPaths UnionOf(const Leaks& leaks) {
  OpenPaths all;
  for (const auto& [id, paths] : leaks) all.Add(paths);
  return all;
}

bool KeepLeak(Leaks& kept, const std::string& id, const OpenPaths& paths) {
  const OpenPaths known = UnionOf(kept);
  OpenPaths with_new = known;
  with_new.Add(paths);
  return with_new != known && AdoptLeaks(kept, {{id, paths}});
}

bool AdoptLeaks(Leaks& kept, const Leaks& offered) {
  const std::size_t before = kept.size();
  for (const auto& leak : offered) {
    if (kept.size() < kMostLeaks) kept.insert(leak);
  }
  return kept.size() > before;
}

bool ForgetLeaks(Leaks& kept, const std::set<std::string>& stored_ids) {
  return std::erase_if(kept, [&stored_ids](const auto& leak) { return stored_ids.contains(leak.first); }) > 0;
}

}  // namespace proofbox
