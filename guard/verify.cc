#include "guard/verify.h"

#include <iostream>
#include <nlohmann/json.hpp>

#include "guard/checks/check.h"
#include "guard/kernel_view.h"
#include "lib/base/version.h"
#include "lib/evidence/judgement.h"
#include "lib/evidence/report.h"

namespace proofbox::guard {

Evidence VerifyHere(const VerifyOptions& options) {
  const KernelView kernel = LookAtKernel();
  Evidence evidence{
      .valid_for = DescribeKernel(kernel), .checks = RunGuardChecks(options.required), .kernel_fields = *kernel.fields};
  evidence.valid_for["guardVersion"] = Version();
  for (const std::string name : check::kOfCluster) {
    const bool required = options.required.contains(name);
    if (name == check::kKernelIsolation && !options.host_boot_id.empty()) {
      const NodeFacts host{.name = "the host", .boot_id = Lowercase(options.host_boot_id)};
      evidence.checks.push_back(EvaluateKernelIsolation(kernel, host, {Isolation::kGvisor, Isolation::kKata}).result);
      evidence.checks.back().required = required;
    } else if (required) {
      evidence.checks.push_back(
          {name, Verdict::kNotChecked, Method::kWitnessed, true,
           name == check::kKernelIsolation ? "it needs a cluster, or --host-boot-id" : "it needs a cluster"});
    }
  }
  return evidence;
}

Result<Evidence> SettledEvidence() {
  Evidence first = VerifyHere({});
  const Evidence second = VerifyHere({});
  for (std::size_t i = 0; i < first.checks.size(); ++i) {
    if (first.checks[i].verdict == second.checks[i].verdict) continue;
    return Fail("the evidence has not settled: ", first.checks[i].name, " was ", NameOf(first.checks[i].verdict),
                ", then ", NameOf(second.checks[i].verdict));
  }
  return first;
}

int PrintVerification(const VerifyOptions& options, bool as_json) {
  const Evidence evidence = VerifyHere(options);
  const Json whole = ToJson(evidence);
  std::cout << (as_json ? DumpIndented({{"validFor", whole["validFor"]}, {"checks", whole["checks"]}})
                        : FormatChecks(evidence.checks));
  return ExitStatusOf(evidence.checks);
}

}  // namespace proofbox::guard
