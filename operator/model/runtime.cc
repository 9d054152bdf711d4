#include "operator/model/runtime.h"

#include <nlohmann/json.hpp>

#include "lib/api/labels.h"
#include "lib/wire/init.h"

namespace proofbox {

bool IsGvisor(std::string_view handler) { return handler.starts_with("runsc") || handler.starts_with("gvisor"); }

bool CanMountFiles(std::string_view handler) {
  return handler.empty() || IsGvisor(handler) || handler.starts_with("runc") || handler.starts_with("crun");
}

bool KeepsRightsForExec(std::string_view handler) {
  return handler == "runsc" || handler == "gvisor" || handler == "runc" || handler == "crun";
}

bool StartsRunner(const Json& command) {
  return command.is_array() && command.size() > 1 && command[0] == kGuardProgram && command[1] == "serve";
}

Layout LayoutOf(const Json& pod) {
  const Json& containers = ListAt(pod, "spec.containers");
  return !containers.empty() && TextAt(containers[0], "name") == kGuardContainer ? Layout::kOnePass : Layout::kSidecar;
}

bool HasInit(const Json& container) {
  const Json& command = ListAt(container, "command");
  return command.size() > 1 && (command[0] == wire::init::kProgram || command[0] == kGuardProgram) &&
         command[1] == "init";
}

bool HasInitWithRunner(const Json& container) {
  const Json& command = ListAt(container, "command");
  return HasInit(container) && command.size() > 2 && command[2] == "--runner";
}

bool ToolsNeedUserNamespace(const PodRequirements& requirements, std::string_view handler) {
  return requirements.checks.confined_files && IsGvisor(handler);
}

}  // namespace proofbox
