#include "operator/sandbox/slow_start.h"

#include "operator/pool/plan_pool.h"
#include "operator/sandbox/plan_sandbox.h"
#include "tests/operator/fixtures.h"
#include "tests/support/text.h"

namespace proofbox {
namespace {

TEST(SlowStart, AGuardThatSendsNoTestIsSaidNotToReachItsSupervisorWithCiliumsMend) {
  PodFacts facts = FactsWith({StartingPod("a")});
  facts.silent_since["a"] = kNow;
  const SandboxPlan early = PlanSandbox({}, facts);
  EXPECT_EQ(StateOf(early.status.conditions), "False Verifying");
  facts.now = early.look_again.value();
  const Conditions late = PlanSandbox({}, facts).status.conditions;
  EXPECT_EQ(StateOf(late), "False SupervisorUnreachable");
  EXPECT_TRUE(Contains(FindCondition(late, kReady)->cause->message, "socketLB.hostNamespaceOnly=true"));
  EXPECT_EQ(StateOf(PlanPool({.replicas = 1}, facts).status.conditions), "False SupervisorUnreachable");
  facts.supervisor_problem = {reason::kSupervisorNotReady};
  EXPECT_EQ(StateOf(PlanSandbox({}, facts).status.conditions), "False SupervisorNotReady");
}

}  // namespace
}  // namespace proofbox
