#include <gtest/gtest.h>

#include "operator/pod/sandbox_pod.h"
#include "tests/operator/fixtures.h"
#include "tests/support/yaml.h"

namespace proofbox {
namespace {

Json RenderFor(const char* handler, const std::string& spec = "{containers: [{image: i}]}", bool has_tools = false) {
  Blueprint blueprint = TestBlueprint(Dump(Yaml("spec: " + spec)));
  blueprint.runtime_handler = handler;
  blueprint.needs_user_namespace = has_tools;
  return RenderSandboxPod(blueprint, "pod", kSandboxes, {}, {}, TestKey());
}

TEST(FitToRuntime, OnlyGvisorGoesWithoutTheSysctlForLowPorts) {
  for (const char* handler : {"runsc", "gvisor", "runc", "kata-qemu", ""}) {
    const bool is_gvisor = handler == std::string("runsc") || handler == std::string("gvisor");
    EXPECT_EQ(At(RenderFor(handler), "spec.securityContext.sysctls").is_null(), is_gvisor) << handler;
  }
}

TEST(FitToRuntime, GvisorIsToldToKeepEachVolumeOfTheWorkspaceOnTheNodeWhateverItsName) {
  const std::string name(63, 'v');
  const Json pod = RenderFor("gvisor", Cat("{volumes: [{name: ", name, ", emptyDir: {}}], containers: [{image: i, ",
                                           "volumeMounts: [{name: ", name, ", mountPath: /workspace}]}]}"));
  const std::string volume = TextAt(pod["spec"]["volumes"][0], "name");
  EXPECT_EQ(pod["spec"]["containers"][0]["volumeMounts"][0]["name"], volume);
  for (const std::string& each : {volume, std::string("proofbox-home"), std::string("proofbox-guard")}) {
    const std::string key = Cat("dev.gvisor.empty-dir.", each, ".force-shared");
    EXPECT_EQ(ValueOf(StringMapAt(pod, "metadata.annotations"), key), "true");
    EXPECT_LE(key.size(), 63);
  }
}

TEST(FitToRuntime, TheSeccompProfileGoesOnlyForToolsAndOnlyIfTheTemplateNamesNone) {
  const auto profile = [](const char* spec, bool has_tools) {
    return TextAt(RenderFor("runsc", spec, has_tools), "spec.securityContext.seccompProfile.type");
  };
  EXPECT_EQ(profile("{containers: [{image: i}]}", false), "RuntimeDefault");
  EXPECT_EQ(profile("{containers: [{image: i}]}", true), "");
  EXPECT_EQ(profile("{securityContext: {seccompProfile: {type: Localhost}}, containers: [{image: i}]}", true),
            "Localhost");
  EXPECT_EQ(profile("{containers: [{image: i, securityContext: {seccompProfile: {type: RuntimeDefault}}}]}", true),
            "RuntimeDefault");
}

TEST(FitToRuntime, UnderAnUnknownRuntimeEveryHookAndProbeGoesThroughTheGuard) {
  const std::string spec = R"({containers: [{image: i}, {name: other, image: i,
      lifecycle: {postStart: {exec: {command: [a]}}, preStop: {exec: {command: [a]}}},
      livenessProbe: {exec: {command: [a]}}, readinessProbe: {exec: {command: [a]}}, startupProbe: {exec: {command: [a]}}}]})";
  const Json kata = RenderFor("kata", spec)["spec"], runc = RenderFor("runc", spec)["spec"];
  for (const char* action :
       {"lifecycle.postStart", "lifecycle.preStop", "livenessProbe", "readinessProbe", "startupProbe"}) {
    EXPECT_EQ(At(At(kata["containers"][1], action), "exec.command"),
              Yaml("[/.proofbox/guard, exec, --without-env, --, a]"));
    EXPECT_EQ(At(At(runc["containers"][1], action), "exec.command"), Yaml("[a]"));
  }
  EXPECT_EQ(kata["initContainers"][0]["args"].back(), "--check-exec");
  EXPECT_FALSE(runc["initContainers"][0].contains("lifecycle"));
}

}  // namespace
}  // namespace proofbox
