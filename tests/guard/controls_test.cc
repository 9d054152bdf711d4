// Each check on this machine's real kernel, with one of its steps broken by a seccomp filter.

#include <linux/seccomp.h>

#include <map>

#include "tests/guard/broken_kernel.h"
#include "tests/support/text.h"

namespace proofbox::guard {
namespace {

Check Named(std::string_view name) {
  for (const Check& check : GuardChecks({})) {
    if (check.name == name) return check;
  }
  throw std::invalid_argument(std::string(name));
}

void BreakOpening() { Intercept({SCMP_SYS(openat)}, EIO); }
void BreakForking() { Intercept({SCMP_SYS(clone), SCMP_SYS(vfork)}, ENOMEM); }
void IgnoreFilters() { Intercept({SCMP_SYS(seccomp)}, 0, {{0, SCMP_CMP_EQ, SECCOMP_SET_MODE_FILTER}}); }
void IgnoreLimits() { Intercept({SCMP_SYS(prlimit64)}, 0, {{2, SCMP_CMP_NE, 0}}); }

struct Breakage {
  std::function<void()> sabotage;
  const char* detail;
};

TEST(Controls, EveryCheckWithABrokenControlIsNotChecked) {
  const char* control = "the control failed";
  const std::map<std::string, Breakage> breakages = {
      {check::kCapabilities, {[] { Intercept({SCMP_SYS(capget)}, EIO); }, "capget failed"}},
      {check::kNoApiToken, {BreakOpening, "cannot search"}},
      {check::kNonRoot, {[] { Intercept({SCMP_SYS(getresuid)}, EIO); }, "getresuid failed"}},
      {check::kSeccompProfile, {IgnoreFilters, control}},
      {check::kNoNewPrivileges, {[] { Intercept({SCMP_SYS(prctl)}, 0); }, control}},
      {check::kSeccompFilter, {[] { Intercept({SCMP_SYS(socket)}, EPERM); }, control}},
      {check::kLandlock, {BreakOpening, control}},
      {check::kMountNamespace, {BreakOpening, control}},
      {check::kSocketFilter, {[] { Intercept({SCMP_SYS(sendto)}, EPERM); }, control}},
      {check::kCgroupDevice, {BreakOpening, control}},
      {check::kRlimitMemory,
       {[] {
          Intercept({SCMP_SYS(mmap)}, ENOMEM, {{1, SCMP_CMP_EQ, 32 << 20}});
        },
        control}},
      {check::kRlimitCpu, {[] { Intercept({SCMP_SYS(clock_gettime)}, EIO); }, control}},
      {check::kRlimitProcesses, {BreakForking, control}},
      {check::kRlimitFileSize, {[] { Intercept({SCMP_SYS(pwrite64)}, EFBIG); }, control}},
      {check::kTimeout, {[] { Intercept({SCMP_SYS(sendto)}, EPIPE); }, control}}};
  for (const char* name : check::kOfGuard) {
    const Breakage& breakage = breakages.at(name);
    const CheckResult broken = RunAfter(Named(name), breakage.sabotage);
    EXPECT_EQ(broken.verdict, Verdict::kNotChecked) << broken.ToString();
    EXPECT_TRUE(Contains(broken.detail, breakage.detail)) << name;
    const CheckResult whole = RunCheck(Named(name));
    EXPECT_NE(whole.verdict, Verdict::kNotChecked) << whole.ToString();
  }
}

TEST(Controls, SharingAChildChangesNoResult) {
  const std::vector<CheckResult> together = RunGuardChecks({});
  ASSERT_EQ(together.size(), check::kOfGuard.size());
  for (const CheckResult& result : together) EXPECT_EQ(result.ToString(), RunCheck(Named(result.name)).ToString());
}

TEST(Controls, ARestrictionThatIsAcceptedAndDoesNothingIsNoEffect) {
  const std::map<std::string, std::function<void()>> deaf = {
      {check::kSeccompFilter, IgnoreFilters}, {check::kSocketFilter, [] { Intercept({SCMP_SYS(setsockopt)}, 0); }},
      {check::kRlimitMemory, IgnoreLimits},   {check::kRlimitProcesses, IgnoreLimits},
      {check::kRlimitFileSize, IgnoreLimits}, {check::kTimeout, [] { Intercept({SCMP_SYS(waitid)}, ECHILD); }}};
  for (const auto& [name, sabotage] : deaf) {
    const CheckResult result = RunAfter(Named(name), sabotage);
    EXPECT_EQ(result.verdict, Verdict::kNoEffect) << result.ToString();
  }
}

TEST(Controls, HowTheKernelRefusesDecidesTheVerdict) {
  const auto refused = [](int error) {
    return RunAfter(Named(check::kLandlock), [error] { Intercept({SCMP_SYS(landlock_create_ruleset)}, error); })
        .verdict;
  };
  EXPECT_EQ(refused(ENOSYS), Verdict::kAbsent);
  EXPECT_EQ(refused(EOPNOTSUPP), Verdict::kAbsent);
  EXPECT_EQ(refused(EPERM), Verdict::kNotPermitted);
  EXPECT_EQ(refused(ENOMEM), Verdict::kNotChecked);
}

TEST(Controls, TheCostlyCpuCheckRunsOnlyWhenRequired) {
  EXPECT_TRUE(Contains(RunAfter(RlimitCpuCheck(false), IgnoreLimits).ToString(), "NotChecked: it did not run"));
  EXPECT_TRUE(Contains(RunAfter(RlimitCpuCheck(true), IgnoreLimits).ToString(), "NoEffect: an RLIMIT_CPU of 1 s"));
}

}  // namespace
}  // namespace proofbox::guard
