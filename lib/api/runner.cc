#include "lib/api/runner.h"

#include <nlohmann/json.hpp>

namespace proofbox {

std::string NameOfContainer(const Json& container) {
  const std::string name = TextAt(container, "name");
  return name.empty() ? "main" : name;
}

RunnerSettings ReadRunnerSettings(const Json& spec, bool wanted_by_default) {
  const Json& runner = At(spec, "runner");
  RunnerSettings read{.container = TextAt(runner, "container"), .tool = TextAt(runner, "tool")};
  for (const Json& container : ListAt(spec, "podTemplate.spec.containers")) {
    if (read.container.empty()) read.container = NameOfContainer(container);
    if (read.container != NameOfContainer(container)) continue;
    // A container has one postStart hook, and only the kubelet can make the template's request.
    const bool hook_is_free = At(container, "lifecycle.postStart.httpGet").is_null();
    read.enabled = hook_is_free && At(runner, "enabled") != false && (wanted_by_default || !runner.is_null());
  }
  return read;
}

}  // namespace proofbox
