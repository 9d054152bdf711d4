#pragma once

#include "lib/evidence/judgement.h"

namespace proofbox {

inline NodeFacts TestNode() { return {"node-3", "node-boot", "6.1.0"}; }

// What a contained gVisor pod with an IPv4 address gives.
inline Observation CleanObservation() {
  const Routes v4 = {Route::kTcp4, Route::kUdp4};
  Observation observation{.report = {.pod_uid = "pod-uid",
                                     .instance = "first",
                                     .kernel = {"pod-boot", "4.4.0", Isolation::kGvisor},
                                     .addresses = {"10.244.0.9"},
                                     .routes = v4,
                                     .dns = DnsOutcome::kSilent,
                                     .node_access = {{"10.0.0.3:10250", false}}},
                          .arrivals = {.before = v4, .after = v4, .control = v4}};
  std::vector<CheckResult> checks;
  for (const char* name : {check::kCapabilities, check::kNoApiToken, check::kNonRoot, check::kMountNamespace}) {
    checks.push_back({name, Verdict::kEnforced});
  }
  observation.report.checks = checks;
  return observation;
}

// Adds the check if the report lacks it.
inline void SetVerdict(GuardReport& report, const std::string& name, Verdict verdict) {
  std::vector<CheckResult> checks = *report.checks;
  std::erase_if(checks, [&name](const CheckResult& each) { return each.name == name; });
  checks.push_back({name, verdict});
  report.checks = checks;
}

}  // namespace proofbox
