#include "operator/pod/runner.h"

#include <nlohmann/json.hpp>

#include "lib/api/labels.h"

namespace proofbox {
namespace {

void AddHook(Json& container, const RunnerSettings& runner) {
  Json command = {kGuardProgram, "serve"};
  if (!runner.tool.empty()) command.push_back("--tool=" + runner.tool);
  const Json& own_hook = At(container, "lifecycle.postStart");
  if (const auto seconds = IntegerAt(own_hook, "sleep.seconds"); seconds > 0)
    command.push_back(Cat("--sleep=", seconds));
  command.push_back("--");
  for (const std::string& word : StringsAt(own_hook, "exec.command")) command.push_back(word);
  container["lifecycle"]["postStart"] = {{"exec", {{"command", command}}}};
}

// `kill -9 -1` spares only a container's first process. Where that is Proofbox's own, it can start the runner again.
void KeepRunnerFromIdle(Json& container, const RunnerSettings& runner) {
  if (!OnlyIdles(container)) return;
  container["command"].push_back("--keep-runner");
  if (!runner.tool.empty()) container["command"].push_back("--tool=" + runner.tool);
}

// The kubelet would expand $(NAME), and a warm pod's commands get the value as it is written.
std::string WithoutExpansion(std::string_view value) { return Join(Split(value, '$'), "$$"); }

void SetVariable(Json& env, const OwnSettings::Entry& wanted) {
  Json variable = {{"name", wanted.name}};
  if (wanted.secret.empty()) {
    variable["value"] = WithoutExpansion(wanted.value);
  } else {
    variable["valueFrom"]["secretKeyRef"] = {{"name", wanted.secret}, {"key", wanted.key}};
  }
  std::erase_if(env.get_ref<Json::array_t&>(),
                [&wanted](const Json& each) { return TextAt(each, "name") == wanted.name; });
  env.push_back(std::move(variable));
}

}  // namespace

void AddRunnerAndEnv(Json& pod_spec, const Blueprint& blueprint) {
  for (Json& container : pod_spec["containers"]) {
    if (TextAt(container, "name") != blueprint.runner.container) continue;
    if (blueprint.has_claimable_images) container["imagePullPolicy"] = "Always";  // the registry then checks each login
    if (blueprint.runner.enabled && !blueprint.is_one_pass()) {
      AddHook(container, blueprint.runner);
      KeepRunnerFromIdle(container, blueprint.runner);
    }
    if (!blueprint.own) continue;
    for (const OwnSettings::Entry& variable : blueprint.own->env) SetVariable(container["env"], variable);
  }
}

}  // namespace proofbox
