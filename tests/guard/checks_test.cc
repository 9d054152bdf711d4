// The checks that need a pod's rights are tested in real pods, in e2e/tests/test_faults.py.

#include <unistd.h>

#include <csignal>

#include "guard/checks/check.h"
#include "guard/kernel_view.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/text.h"

namespace proofbox::guard {
namespace {

CheckResult Try(std::function<Outcome()> experiment, Duration limit = 60s) {
  return RunCheck({"test", Method::kPaired, std::move(experiment)}, limit);
}

TEST(RunCheck, WhatAnExperimentChangesStaysInItsChild) {
  int changed = 0;
  const CheckResult result = Try([&] { return Outcome{Verdict::kEnforced, Cat("now ", ++changed)}; });
  EXPECT_EQ(result.verdict, Verdict::kEnforced);
  EXPECT_EQ(result.detail, "now 1");
  EXPECT_EQ(changed, 0);
}

TEST(RunCheck, AnExperimentThatDiesOrHangsIsNotChecked) {
  const Outcome pass{Verdict::kEnforced};
  for (const CheckResult& result : {Try([&] { return raise(SIGKILL), pass; }), Try([&] { return _exit(0), pass; }),
                                    Try([&] { return pause(), pass; }, 10ms)}) {
    EXPECT_EQ(result.verdict, Verdict::kNotChecked) << result.detail;
  }
}

TEST(NoApiToken, FindsATokenWhereverAnInjectorPutsIt) {
  const ScratchFolder root;
  EXPECT_EQ(RunCheck(NoApiTokenCheck(root.path)).verdict, Verdict::kEnforced);
  root.Write("var/run/secrets/eks.amazonaws.com/serviceaccount/token", "");
  EXPECT_EQ(RunCheck(NoApiTokenCheck(root.path)).verdict, Verdict::kNoEffect);
}

TEST(NoApiToken, AFolderThatCannotBeSearchedIsNotChecked) {
  const ScratchFolder root;
  root.Write("var/run/secrets", "a file");
  EXPECT_EQ(RunCheck(NoApiTokenCheck(root.path)).verdict, Verdict::kNotChecked);
}

TEST(RuntimeSign, ComesOnlyFromTheKernelsOwnWords) {
  EXPECT_EQ(RuntimeSign("<6>[   0.000000] Starting gVisor...\nmore", ""), Isolation::kGvisor);
  EXPECT_EQ(RuntimeSign("", "BOOT_IMAGE=/vmlinuz-4.4.0-gvisor quiet\n"), Isolation::kGvisor);
  EXPECT_EQ(RuntimeSign("", "quiet", "kataShared / virtiofs rw 0 0\n"), Isolation::kKata);
  EXPECT_EQ(RuntimeSign("", "quiet", "overlay / overlay rw 0 0\nkataShared /data nfs rw 0 0\n"),
            Isolation::kSharedKernel);
  const std::string root = "none / virtiofs rw,relatime 0 0\n";
  EXPECT_EQ(RuntimeSign("", "quiet", root + "kataShared /etc/hosts virtiofs rw,relatime 0 0\n"), Isolation::kKata);
  EXPECT_EQ(RuntimeSign("", "quiet", root + "share /etc/hosts virtiofs rw,relatime 0 0\n"), Isolation::kSharedKernel);
  EXPECT_EQ(RuntimeSign("", "quiet systemd.unit=kata-containers.target\n"), Isolation::kKata);
  EXPECT_EQ(RuntimeSign("<6>[ 0.0] Linux\n<6>[ 9.9] Starting gVisor...", "root=/dev/kata"), Isolation::kSharedKernel);
}

}  // namespace
}  // namespace proofbox::guard
