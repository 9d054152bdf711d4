#include "lib/kube/proofbox_resources.h"
#include "operator/model/pod_state.h"
#include "operator/pod/choices.h"
#include "operator/pod/hardening.h"
#include "operator/pod/sandbox_pod.h"
#include "tests/operator/fixtures.h"
#include "tests/support/text.h"
#include "tests/support/yaml.h"

namespace proofbox {
namespace {

Blueprint WithContainer(const std::string& fields) {
  Blueprint blueprint = TestBlueprint(Dump(Yaml("spec: {containers: [{name: main, image: a, " + fields + "}]}")));
  blueprint.runner = {true, "main"};
  return blueprint;
}

Json OnePassPod() {
  return RenderSandboxPod(WithContainer("command: [serve, it], args: [now]"), "pod", kSandboxes, {}, {}, TestKey());
}

TEST(OnePass, IsForTemplatesInWhichNothingRunsWithoutProofboxsFirstProcess) {
  const auto why = [](const std::string& container, const std::string& pod = "", const std::string& spec = "") {
    return WhyNotOnePass(Yaml(Cat("{", spec, " podTemplate: {spec: {", pod, " containers: [{", container, "}]}}}")));
  };
  EXPECT_EQ(why("command: [a], readinessProbe: {tcpSocket: {port: 1}}", "restartPolicy: Always,"), "");
  const std::string home = "command: [a], env: [{name: HOME, value: /home/me}]";
  EXPECT_EQ(why(home + ", volumeMounts: [{mountPath: /home}]"), "");
  for (const auto& [found, words] : std::vector<std::pair<std::string, const char*>>{
           {why("args: [a]"), "no command"},
           {why("command: [a]}, {command: [b]"), "more than one"},
           {why("command: [a]", "initContainers: [{}],"), "init containers"},
           {why("command: [a], lifecycle: {preStop: {sleep: {seconds: 0}}}"), "hook"},
           {why("command: [a], livenessProbe: {exec: {command: [b]}}"), "livenessProbe"},
           {why("command: [a]", "restartPolicy: Never,"), "restartPolicy"},
           {why("command: [a]", "", "runner: {tool: t},"), "tool"},
           {why(home), "HOME"}})
    EXPECT_TRUE(Contains(found, words));
}

TEST(OnePass, HasTwoContainersAndNothingElseToStart) {
  const Json pod = OnePassPod(), &containers = pod["spec"]["containers"];
  EXPECT_FALSE(pod["spec"].contains("initContainers"));
  ASSERT_EQ(containers.size(), 2);
  EXPECT_FALSE(containers[0].contains("startupProbe") || containers[1].contains("lifecycle"));
  EXPECT_EQ(containers[1]["command"], Yaml("[/dev/.proofbox/guard, init, --runner, '--', serve, it]"));
  EXPECT_EQ(pod["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"], "main");
  EXPECT_EQ(policy::Describe(AuditPod(pod).findings), "");
}

TEST(OnePass, APodThatWouldNotWaitIsWeakened) {
  for (const char* change :
       {"{op: add, path: /spec/containers/1/command, value: [serve]}",
        "{op: copy, from: /spec/containers/1, path: /spec/containers/2}",
        "{op: add, path: /spec/containers/1/lifecycle, value: {postStart: {exec: {command: [a]}}}}",
        "{op: add, path: /spec/containers/1/livenessProbe, value: {exec: {command: [a]}}}"})
    EXPECT_TRUE(Contains(policy::Describe(AuditPod(OnePassPod().patch(Json::array({Yaml(change)}))).findings),
                         "would not wait"));
}

TEST(OnePass, OnlyItsVerdictSaysThatItWasReleased) {
  Json stored = OnePassPod();
  stored.merge_patch(
      Yaml(R"({metadata: {uid: u}, status: {conditions: [{type: Ready, status: 'True'}], containerStatuses: [
      {name: proofbox-guard, containerID: g, started: true, state: {running: {startedAt: '2026-01-01T00:00:00Z'}}},
      {name: main, containerID: m, imageID: 'a@sha256:1'}]}})"));
  const auto read = [&stored] { return ReadPod(stored, TestKey()); };
  EXPECT_FALSE(read().released() || IsUsable(read()));
  stored["metadata"]["annotations"].update(SealVerdict(ReadyPod("pod").verdict.value_or(PodVerdict()), "u", TestKey()));
  EXPECT_TRUE(read().released() && IsUsable(read()));
  EXPECT_EQ(read().image_digests, "sha256:1");

  // Until the kubelet has caught up with a claim, its status is about the pool's image.
  stored["metadata"]["annotations"][annotation::kClaimedImage] = "b";
  EXPECT_EQ(read().image_digests, "");
  stored["status"]["containerStatuses"][1].update(Yaml("{restartCount: 1, imageID: 'b@sha256:2'}"));
  EXPECT_EQ(read().image_digests, "sha256:2");
  EXPECT_EQ(read().restarts.count, 0);

  stored["status"]["containerStatuses"][0]["restartCount"] = 1;
  EXPECT_EQ(ContainmentOf(read()).contained, Truth::kUnknown);
  EXPECT_EQ(read().restarts.count, 0);
}

TEST(Choices, OnlyAnIdlePodOfTheSameSizeTakesAnotherImage) {
  const auto choose = [](const std::string& container, const char* choices) {
    Blueprint blueprint = WithContainer(container + ", resources: {requests: {cpu: 250m}, limits: {cpu: 1}}");
    ApplyChoices(*ReadOwnSettings(Yaml(choices)), {}, blueprint);
    return blueprint;
  };
  const std::string idle = "command: [/.proofbox/guard, idle]";
  EXPECT_FALSE(choose(idle, "{image: b, resources: {cpu: 1000m}}").must_start_cold);
  EXPECT_EQ(choose(idle, "{image: b}").other_image, "b");
  EXPECT_EQ(choose(idle, "{image: a}").other_image, "");
  EXPECT_TRUE(choose("command: [serve]", "{image: b}").must_start_cold);
  EXPECT_TRUE(choose(idle + ", lifecycle: {preStop: {}}", "{image: b}").must_start_cold);
  const Blueprint larger = choose(idle, "{resources: {cpu: 4, memory: 1Gi}}");
  EXPECT_TRUE(larger.must_start_cold);
  EXPECT_EQ(Json::parse(larger.pod_template)["spec"]["containers"][0]["resources"],
            Yaml("{requests: {cpu: 1000m, memory: '1073741824'}, limits: {cpu: '4', memory: 1Gi}}"));
}

}  // namespace
}  // namespace proofbox
