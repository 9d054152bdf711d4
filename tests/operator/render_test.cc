#include "operator/model/names.h"
#include "operator/pod/autoscalers.h"
#include "operator/pod/sandbox_pod.h"
#include "operator/policy/plan_policy.h"
#include "operator/policy/render_network_policies.h"
#include "operator/policy/render_supervisor.h"
#include "tests/operator/fixtures.h"
#include "tests/support/text.h"
#include "tests/support/yaml.h"

namespace proofbox {
namespace {

Json Render(const std::string& spec, const std::string& name = "pod") {
  const Settings settings{.values = std::make_shared<Json>(Yaml(R"({architecture: amd64,
      sandbox: {resources: {requests: {cpu: 25m, memory: 128Mi, ephemeral-storage: 32Mi},
                            limits: {cpu: '1', memory: 1Gi, ephemeral-storage: 10Gi}}},
      guard: {resources: {limits: {ephemeral-storage: 32Mi}}}})"))};
  return RenderSandboxPod(TestBlueprint(Dump(Yaml("spec: " + spec))), name, kSandboxes, {}, settings, TestKey());
}

// The members of the list's items that have `value` under `key`.
Json Select(const Json& list, const char* key, const char* value, const char* member) {
  Json selected = Json::array();
  for (const Json& item : list) {
    if (TextAt(item, key) == value) selected.push_back(At(item, member));
  }
  return selected;
}

TEST(RenderSandboxPod, TheGuardComesFirstAndAloneHoldsAKeyOfThisPods) {
  const std::string spec = "{initContainers: [{name: a, image: i}], containers: [{name: b, image: i}]}";
  Json pod = Render(spec);
  const Json guard = pod["spec"]["initContainers"][0];
  EXPECT_EQ(guard["name"], kGuardContainer);
  EXPECT_NE(guard["env"], Render(spec, "other")["spec"]["initContainers"][0]["env"]);
  pod["spec"]["initContainers"].erase(0);
  EXPECT_FALSE(Contains(Dump(pod), Select(guard["env"], "name", "PROOFBOX_KEY", "value").at(0).get<std::string>()));
  for (const char* list : {"initContainers", "containers"}) {
    EXPECT_EQ(Select(pod["spec"][list][0]["volumeMounts"], "mountPath", "/.proofbox", "readOnly"), Yaml("[true]"));
  }
}

TEST(RenderSandboxPod, ListsTheWorkspacesFilesLastAndOnlyWhereTheTemplateMayMakeSome) {
  const auto last_of = [](const char* spec) { return TextAt(Render(spec)["spec"]["initContainers"].back(), "name"); };
  EXPECT_EQ(last_of("{containers: [{image: i}]}"), "proofbox-prepare-0");
  EXPECT_EQ(last_of("{containers: [{image: i, env: [{name: HOME, value: /root}]}]}"), "proofbox-list-files");
  EXPECT_EQ(last_of("{initContainers: [{name: a, image: i}], containers: [{image: i}]}"), "proofbox-list-files");
}

TEST(RenderSandboxPod, TheWorkspaceIsAFolderOfItsVolumeThatOtherUsersCanWriteOnlyIfThePodHasAny) {
  const auto mode_of = [](const Json& pod) { return ListAt(pod["spec"]["initContainers"][0], "args").back(); };
  const Json pod = Render(R"({volumes: [{name: own, emptyDir: {}}, {name: other, emptyDir: {}}], containers: [{image: i,
      volumeMounts: [{name: own, mountPath: /workspace, subPath: a}, {name: other, mountPath: /data}]}]})");
  const Json& mounts = pod["spec"]["containers"][0]["volumeMounts"];
  EXPECT_EQ(Select(mounts, "mountPath", "/workspace", "subPath"), Yaml("[.proofbox-own/a]"));
  EXPECT_EQ(Select(mounts, "mountPath", "/home/sandbox", "subPath"), Yaml("[.proofbox-own]"));
  EXPECT_EQ(Select(mounts, "mountPath", "/data", "subPath"), Yaml("[.proofbox-own]"));
  EXPECT_EQ(mode_of(pod), "--own-folders=0755");
  EXPECT_EQ(
      mode_of(Render("{containers: [{name: a, image: i}, {name: b, image: i, securityContext: {runAsUser: 7}}]}")),
      "--own-folders=02777");
}

TEST(AutoscalerAnnotations, OnlyAWarmPodMayBeEvictedUnlessTheTemplateSaysOtherwise) {
  const std::string evictable = "cluster-autoscaler.kubernetes.io/safe-to-evict",
                    pinned = "karpenter.sh/do-not-disrupt";
  EXPECT_EQ(AutoscalerAnnotations(Json(), true), (StringMap{{evictable, "true"}}));
  EXPECT_EQ(AutoscalerAnnotations(Json(), false), (StringMap{{evictable, "false"}, {pinned, "true"}}));
  const Json chosen = Yaml(Cat("metadata: {annotations: {", pinned, ": 'false'}}"));
  EXPECT_EQ(AutoscalerAnnotations(chosen, false), (StringMap{{evictable, "false"}}));
  EXPECT_EQ(Render("{containers: [{image: i}]}")["metadata"]["annotations"][pinned], "true");
}

TEST(RenderSandboxPod, TheGuardsDiskLimitNeverBecomesTheWholePods) {
  const auto has_limit = [](const char* resources) {
    const Json pod = Render(Cat("{containers: [{image: i, resources: ", resources, "}]}"));
    return At(pod["spec"]["initContainers"][0], "resources.limits").contains("ephemeral-storage");
  };
  EXPECT_TRUE(has_limit("{}"));
  EXPECT_FALSE(has_limit("{requests: {ephemeral-storage: 5Gi}}"));
}

TEST(RenderSandboxPod, ItSelectsTheArchitectureOfTheGuardsImage) {
  EXPECT_EQ(Render("{nodeSelector: {a: b}, containers: [{image: i}]}")["spec"]["nodeSelector"],
            Yaml("{a: b, kubernetes.io/arch: amd64}"));
}

TEST(RenderSandboxPod, WhatTheTemplateSaysStands) {
  const Json pod = Render(R"({securityContext: {runAsUser: 7, runAsGroup: 8}, volumes: [{name: mine}], containers: [
      {image: i, env: [{name: HOME, value: /h}], volumeMounts: [{name: mine, mountPath: /workspace/}],
       resources: {requests: {memory: 8Gi}}}]})");
  const Json& container = pod["spec"]["containers"][0];
  EXPECT_EQ(IntegerAt(pod, "spec.securityContext.runAsUser"), 7);
  EXPECT_EQ(IntegerAt(pod, "spec.securityContext.fsGroup"), 8);
  EXPECT_EQ(Select(container["env"], "name", "HOME", "value"), Yaml("[/h]"));
  EXPECT_EQ(Select(container["volumeMounts"], "mountPath", "/workspace", "name"), Yaml("[]"));
  EXPECT_EQ(
      container["resources"],
      Yaml(
          "{requests: {memory: 8Gi, cpu: 25m, ephemeral-storage: 32Mi}, limits: {cpu: '1', ephemeral-storage: 10Gi}}"));
  EXPECT_FALSE(container.contains("command"));
}

TEST(RenderNetworkPolicies, SelectTheRenderedPodsAndKeepTheWitnessForbidden) {
  const ObjectKey policy = TestBlueprint().policy;
  const StringMap sandbox = StringMapAt(Render("{containers: [{image: i}]}"), "metadata.labels");
  const StringMap supervisor =
      StringMapAt(RenderSupervisorDeployment(policy, {}, {}, TestKey()), "spec.template.metadata.labels");
  const Json allow = RenderSandboxNetworkPolicy(policy);
  EXPECT_TRUE(ReadNetworkPolicy(RenderDenyAll("ns")).pods.Matches(sandbox));
  EXPECT_TRUE(ReadNetworkPolicy(allow).pods.Matches(sandbox));
  EXPECT_FALSE(ReadNetworkPolicy(allow).pods.Matches(supervisor));
  EXPECT_TRUE(Selector(allow["spec"]["egress"][0]["to"][0]["podSelector"]).Matches(supervisor));
  EXPECT_FALSE(Contains(Dump(allow), "7073"));
  EXPECT_FALSE(ReadNetworkPolicy(RenderSupervisorNetworkPolicy(policy, "system", false)).allows_egress);
}

TEST(ShortName, FitsALabelAndKeepsNamesApart) {
  EXPECT_EQ(ShortName("coding"), "coding");
  EXPECT_NE(ShortName("a.b"), ShortName("a-b"));
  EXPECT_NE(ShortName(ShortName("a.b")), ShortName("a.b"));
  EXPECT_NE(ShortName(std::string(253, 'a')), ShortName(std::string(252, 'a')));
  EXPECT_LE(SupervisorKey({"ns", std::string(253, 'a')}).name.size(), 63);
  EXPECT_LE(SandboxPodName({"ns", std::string(253, 'a')}, "uid").size(), 63);
}

TEST(IsUpToDate, IgnoresDefaultsButNotChanges) {
  const Json desired = RenderSupervisorDeployment({"ns", "coding"}, {}, {}, TestKey());
  Json stored = desired;
  stored["spec"]["template"]["spec"]["containers"][0]["terminationMessagePath"] = "/dev/termination-log";
  EXPECT_TRUE(IsUpToDate(ReadRendered(stored), desired));
  stored["spec"]["replicas"] = 0;
  EXPECT_FALSE(IsUpToDate(ReadRendered(stored), desired));
}

TEST(IsUpToDate, AnyAdditionToANetworkPolicyCounts) {
  const Json desired = RenderDenyAll("ns");
  Json stored = desired;
  stored["spec"].erase("egress");
  EXPECT_TRUE(IsUpToDate(ReadNetworkPolicy(stored), desired));
  stored["spec"]["podSelector"]["matchLabels"]["no"] = "pod";
  EXPECT_FALSE(IsUpToDate(ReadNetworkPolicy(stored), desired));
}

}  // namespace
}  // namespace proofbox
