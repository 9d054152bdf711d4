#include "guard/checks/check.h"
#include "guard/checks/paired.h"

namespace proofbox::guard {
namespace {

using Batch = std::vector<Check>;

// A process costs gVisor more than most checks do, so checks share one. Within a batch, no check depends on what
// those before it have restricted.
std::vector<Batch> Batches(const CheckNames& required) {
  return {{CapabilitiesCheck(), NoApiTokenCheck(), SocketFilterCheck(), MountNamespaceCheck(), CgroupDeviceCheck(),
           RlimitCpuCheck(required.contains(check::kRlimitCpu)), NonRootCheck(), NoNewPrivilegesCheck(),
           SeccompProfileCheck()},
          {TimeoutCheck(), RlimitFileSizeCheck(), RlimitMemoryCheck(), RlimitProcessesCheck()},
          {LandlockCheck(), SeccompFilterCheck()}};
}

std::vector<CheckResult> RunBatch(const Batch& batch, Duration time_limit) {
  std::vector<Experiment> experiments;
  for (const Check& check : batch) experiments.push_back(check.experiment);
  Result<std::vector<Outcome>> outcomes;
  try {
    outcomes = RunInChild(experiments, time_limit);
  } catch (const std::exception& error) {
    outcomes = Fail("it could not start: ", error.what());
  }
  std::vector<CheckResult> results;
  for (const Check& check : batch) {
    // One that took the child down with it must not cost the others their verdicts.
    if (!outcomes && batch.size() > 1) {
      results.push_back(RunCheck(check, time_limit));
      continue;
    }
    const Outcome outcome = outcomes ? outcomes->at(results.size()) : Outcome{Verdict::kNotChecked, outcomes.error()};
    results.push_back(
        {.name = check.name, .verdict = outcome.verdict, .method = check.method, .detail = outcome.detail});
  }
  return results;
}

}  // namespace

std::vector<Check> GuardChecks(const CheckNames& required) {
  std::vector<Check> checks;
  for (const Batch& batch : Batches(required)) checks.insert(checks.end(), batch.begin(), batch.end());
  return checks;
}

CheckResult RunCheck(const Check& check, Duration time_limit) { return RunBatch({check}, time_limit).front(); }

std::vector<CheckResult> RunGuardChecks(const CheckNames& required, Scope scope) {
  std::vector<CheckResult> results;
  for (Batch& batch : Batches(required)) {
    std::erase_if(batch,
                  [&](const Check& check) { return scope == Scope::kRequiredOnly && !required.contains(check.name); });
    if (batch.empty()) continue;
    for (CheckResult& result : RunBatch(batch, kLongestCheck)) {
      result.required = required.contains(result.name);
      results.push_back(std::move(result));
    }
  }
  std::ranges::sort(results, {},
                    [](const CheckResult& result) { return std::ranges::find(check::kOfGuard, result.name); });
  return results;
}

}  // namespace proofbox::guard
