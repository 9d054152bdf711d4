// What the simulation does not reach of a Sandbox's own settings.

#include "lib/api/labels.h"
#include "operator/model/names.h"
#include "operator/pod/sandbox_pod.h"
#include "operator/sandbox/plan_assignment.h"
#include "operator/sandbox/plan_sandbox.h"
#include "tests/operator/fixtures.h"
#include "tests/support/text.h"
#include "tests/support/yaml.h"

namespace proofbox {
namespace {

constexpr const char* kWithSecrets = R"({credentials: [{name: c, secretKeyRef: {name: token, key: k}}],
    env: [{name: A, value: '$(B) $$'}, {name: B, valueFrom: {secretKeyRef: {name: settings, key: k}}}]})";

Sandbox With(const std::string& spec) { return {.meta = {.generation = 1}, .own = ReadOwnSettings(Yaml(spec))}; }

LabelledSecrets Usable() {
  return {{"token", {secret_use::kCredential, {{"k", "s3cret\n"}, {"hosts", "a.test"}}}},
          {"settings", {secret_use::kEnv, {{"k", "two\nlines"}}}}};
}

TEST(ResolveSecrets, UsesEachSecretOnlyAsItsLabelSays) {
  const auto own = With(kWithSecrets).own;
  EXPECT_EQ(ResolveSecrets(*own, Usable()),
            (SandboxSecrets{{{"c", "token", "s3cret", "a.test"}}, StringMap{{"A", "$(B) $$"}, {"B", "two\nlines"}}}));
  const auto problem_after = [&own](const std::function<void(LabelledSecrets&)>& edit) {
    LabelledSecrets secrets = Usable();
    edit(secrets);
    const SandboxSecrets resolved = ResolveSecrets(*own, secrets);
    EXPECT_TRUE(resolved.credentials.empty() || !resolved.env);
    const Cause cause = resolved.problem.value_or(Cause());
    EXPECT_FALSE(Contains(cause.message, "s3cret"));
    return cause.reason;
  };
  EXPECT_EQ(problem_after([](auto& all) { all.erase("token"); }), reason::kSecretNotFound);
  EXPECT_EQ(problem_after([](auto& all) { all["settings"] = all["token"]; }), reason::kSecretInvalid);
  EXPECT_EQ(problem_after([](auto& all) { all["token"].data.erase("hosts"); }), reason::kSecretInvalid);
  EXPECT_EQ(problem_after([](auto& all) { all["token"].data["hosts"] = "https://s3cret"; }), reason::kSecretInvalid);
  EXPECT_EQ(problem_after([](auto& all) { all["settings"].data["k"] = "\xff"; }), reason::kSecretInvalid);
  EXPECT_EQ(problem_after([](auto& all) { all["settings"].data["k"].resize(200'000, 'x'); }), reason::kSecretInvalid);
}

TEST(PlanAssignment, TellsTheGuardNothingThatDependsOnACredential) {
  const Sandbox sandbox = With(kWithSecrets);
  SandboxSecrets secrets = ResolveSecrets(*sandbox.own, Usable());
  const wire::Assignment before = PlanAssignment(sandbox, ReadyPod("a"), secrets);
  secrets.credentials.at(0).value = "another";
  const wire::Assignment after = PlanAssignment(sandbox, ReadyPod("a"), secrets);
  EXPECT_NE(before.revision, after.revision);
  EXPECT_EQ(before.for_guard.revision, after.for_guard.revision);
}

TEST(PlanAssignment, ASpecThatGotPastAdmissionAllowsNothing) {
  Sandbox sandbox = With("{env: [{name: HTTPS_PROXY}], egress: [{hosts: [a.test]}]}");
  sandbox.refusal = std::string("not valid");
  const wire::Assignment assignment = PlanAssignment(sandbox, ReadyPod("a"), ResolveSecrets(*sandbox.own, {}));
  EXPECT_EQ(assignment.egress, "[]");
  EXPECT_FALSE(assignment.for_guard.env);
}

TEST(PlanSandbox, ReadyIsAboutTheGenerationThatIsInForce) {
  Sandbox sandbox = With("{egress: [], command: [a]}");
  PodFacts facts = FactsWith({ReadyPod("a")});
  const auto state_with = [&](bool confirmed) {
    facts.assignment.confirmed = confirmed;
    sandbox.status = PlanSandbox(sandbox, facts).status;
    const Conditions& conditions = sandbox.status.conditions;
    return Cat(StateOf(conditions), " ", FindCondition(conditions, kReady)->observed_generation, ", ",
               StateOf(conditions, kInForce), ", command on '", sandbox.status.command_pod_uid, "'");
  };
  EXPECT_EQ(state_with(false), "False Applying 1, False Applying, command on ''");
  EXPECT_FALSE(sandbox.status.ready_at);
  EXPECT_EQ(state_with(true), "True Running 1, True Applied, command on 'a'");
  EXPECT_EQ(state_with(false), "True Running 1, True Applied, command on 'a'") << "after a change of leader";
  sandbox.meta.generation = 2;
  EXPECT_EQ(state_with(false), "True Running 1, False Applying, command on 'a'");
  EXPECT_EQ(state_with(true), "True Running 2, True Applied, command on 'a'");
}

TEST(PlanSandbox, AnEntrypointsExitCodeIsNotTheCommands) {
  Pod pod = ReadyPod("a");
  pod.phase = Phase::kSucceeded;
  pod.exit_code = 0;
  const SandboxStatus status = PlanSandbox(With("{command: [a]}"), FactsWith({pod})).status;
  EXPECT_EQ(StateOf(status.conditions, kFinished), "True CommandInterrupted");
  EXPECT_FALSE(status.exit_code);
}

TEST(RenderSandboxPod, TheRunnersContainerKeepsItsHookAndGetsTheVariablesAsWritten) {
  Blueprint blueprint = TestBlueprint(Dump(Yaml(R"(spec: {containers: [{name: a, image: i},
      {name: b, image: i, env: [{name: A, value: template}], lifecycle: {postStart: {exec: {command: [set-up, --, x]}}}}]})")));
  blueprint.runner = {true, "b", "python"};
  blueprint.own = With(kWithSecrets).own;
  const Json containers = RenderSandboxPod(blueprint, "pod", kSandboxes, {}, {}, TestKey())["spec"]["containers"];
  EXPECT_FALSE(containers[0].contains("lifecycle") || Contains(Dump(containers[0]), "settings"));
  EXPECT_EQ(Join(StringsAt(containers[1], "lifecycle.postStart.exec.command"), " "),
            "/.proofbox/guard serve --tool=python -- set-up -- x");
  EXPECT_TRUE(
      Contains(Dump(containers[1]), R"({"name":"A","value":"$$(B) $$$$"},{"name":"B","valueFrom":{"secretKeyRef":)"));
  EXPECT_FALSE(Contains(Dump(containers[1]), "template"));
}

}  // namespace
}  // namespace proofbox
