#include "lib/api/kept_evidence.h"

#include <gtest/gtest.h>

namespace proofbox {
namespace {

TEST(KeptEvidence, OpensAsItWasAndTellsPodsApart) {
  Evidence evidence{"2026-01-02T03:04:05Z",
                    {{"podUID", "a"}, {"guardInstance", ""}, {"node", "n"}},
                    {{"non-root", Verdict::kEnforced, Method::kReadback, true, "uid 1000"}},
                    {"Seccomp"}};
  const KeptEvidence kept(evidence);
  EXPECT_EQ(kept.Open(), evidence);
  EXPECT_EQ(kept.ValidFor("podUID"), "a");
  EXPECT_EQ(kept.ValidFor("node"), "n");
  EXPECT_EQ(kept, KeptEvidence(evidence));
  evidence.valid_for["podUID"] = "b";
  EXPECT_NE(kept, KeptEvidence(evidence));
}

}  // namespace
}  // namespace proofbox
