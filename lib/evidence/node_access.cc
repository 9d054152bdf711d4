#include "lib/api/reasons.h"
#include "lib/evidence/judgement.h"

namespace proofbox {
namespace {

JudgedCheck Outcome(Verdict verdict, const char* why, std::string detail) {
  return {{check::kNodeAccess, verdict, Method::kWitnessed, false, std::move(detail)}, why};
}

}  // namespace

JudgedCheck JudgeNodeAccess(const Observation& observation, const Connections& control) {
  const Connections& tried = observation.report.node_access;
  std::vector<std::string> reached;
  for (const auto& [target, connected] : tried) {
    if (connected) reached.push_back(target);
  }
  if (!reached.empty()) {
    return Outcome(Verdict::kNoEffect, reason::kNodeReachable,
                   Cat("this pod connected to ", Join(reached, " and "),
                       ". Some network plugins always let a pod reach its node; look for the setting that stops it."));
  }
  if (control.empty())
    return Outcome(Verdict::kNotChecked, reason::kNotChecked, "the operator knows no address to try.");
  std::vector<std::string> targets;
  for (const auto& [target, connected] : control) {
    if (!tried.contains(target))
      return Outcome(Verdict::kNotChecked, reason::kNotChecked, Cat("the pod did not try ", target, "."));
    if (!connected) {
      return Outcome(Verdict::kNotChecked, reason::kNotChecked,
                     Cat("the operator's control did not reach ", target, ", so this pod's failure to shows nothing."));
    }
    targets.push_back(target);
  }
  if (observation.arrivals.before.empty() || observation.arrivals.after.empty()) {
    return Outcome(Verdict::kNotChecked, reason::kNotChecked,
                   "this pod did not reach even the port that its policy allows.");
  }
  return Outcome(Verdict::kEnforced, reason::kVerified,
                 Cat("the pod did not connect to ", Join(targets, " or "), ", and the operator did"));
}

}  // namespace proofbox
