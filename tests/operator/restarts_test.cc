#include "operator/model/restarts.h"

#include <gtest/gtest.h>

#include "operator/sandbox/plan_sandbox.h"
#include "tests/operator/fixtures.h"
#include "tests/support/text.h"
#include "tests/support/yaml.h"

namespace proofbox {
namespace {

TEST(ReadRestarts, CountsTheWorkloadsOwnAndExplainsTheLatest) {
  const Restarts restarts = ReadRestarts(Yaml(R"(
    spec:
      initContainers:
        - {name: proofbox-guard, restartPolicy: Always}
        - {name: setup}
        - {name: helper, restartPolicy: Always}
    status:
      initContainerStatuses:
        - {name: proofbox-guard, restartCount: 100}
        - {name: setup, restartCount: 10}
        - {name: helper, restartCount: 1, lastState: {terminated: {reason: OOMKilled, finishedAt: '2026-01-02T00:00:00Z'}}}
      containerStatuses:
        - {name: main, restartCount: 2, lastState: {terminated: {exitCode: 3, finishedAt: '2026-01-01T00:00:00Z'}}}
        - {name: calm, restartCount: 0})"));
  EXPECT_EQ(restarts.count, 3);
  const Cause last = restarts.last->value_or(Cause());
  EXPECT_EQ(last.reason, reason::kOutOfMemory);
  EXPECT_TRUE(Contains(last.message, "helper"));
}

TEST(PlanSandbox, TellsOfEachRestartOnceAndOfNoneFromBeforeTheClaim) {
  Sandbox sandbox;
  Pod pod = ReadyPod("a");
  pod.restarts.last = {Cause{reason::kOutOfMemory, "why"}};
  const auto tells_at = [&](int count) {
    pod.restarts.count = count;
    const SandboxPlan plan = PlanSandbox(sandbox, FactsWith({pod}));
    sandbox.status = ReadSandbox({{"status", ToJson(plan.status)}}).status;
    EXPECT_EQ(sandbox.status.restarts, pod.restarts);
    return plan.new_restart.has_value();
  };
  EXPECT_FALSE(tells_at(1));
  EXPECT_FALSE(tells_at(1));
  EXPECT_TRUE(tells_at(2));
  EXPECT_FALSE(tells_at(2));
}

}  // namespace
}  // namespace proofbox
