#include "operator/pod/runtime.h"

#include <nlohmann/json.hpp>

#include "lib/api/labels.h"
#include "lib/base/crypto.h"
#include "lib/policy/hardening.h"
#include "operator/model/runtime.h"

namespace proofbox {
namespace {

void ForEachContainer(Json& spec, const std::function<void(Json&)>& visit) {
  for (const char* list : {"initContainers", "containers"}) {
    for (Json& container : spec[list]) visit(container);
  }
}

// Every hook and probe is an exec, and the workload can often change what it runs.
void SetRightsOfExecs(Json& container) {
  for (const char* action :
       {"/lifecycle/postStart", "/lifecycle/preStop", "/livenessProbe", "/readinessProbe", "/startupProbe"}) {
    const Json::json_pointer where(Cat(action, "/exec/command"));
    if (!container.contains(where) || !container[where].is_array() || container[where].empty()) continue;
    Json& command = container[where];
    if (!StartsRunner(command)) command.insert(command.begin(), {kGuardProgram, "exec", "--without-env", "--"});
  }
}

void CheckRightsOfExec(Json& guard) {
  guard["args"].push_back("--check-exec");
  guard["lifecycle"]["postStart"]["exec"]["command"] = Json::array({"/usr/bin/proofbox-guard", "check-exec"});
}

// A template that names a profile for any container gets what it asks for, and the guard must then have one too.
bool NamesSeccompProfile(const Blueprint& blueprint) {
  Json spec = At(Json::parse(blueprint.pod_template), "spec");
  bool names_one = !At(spec, "securityContext.seccompProfile").is_null();
  ForEachContainer(spec,
                   [&](Json& container) { names_one |= !At(container, "securityContext.seccompProfile").is_null(); });
  return names_one;
}

void RenameVolume(Json& spec, const std::string& from, const std::string& to) {
  const auto rename = [&](Json& list) {
    for (Json& item : list) {
      if (item["name"] == from) item["name"] = to;
    }
  };
  rename(spec["volumes"]);
  ForEachContainer(spec, [&rename](Json& container) {
    if (container.contains("volumeMounts")) rename(container["volumeMounts"]);
  });
}

// GKE asks gVisor to keep emptyDirs inside its kernel, where they would end with it at an out-of-memory kill.
// The guard mounts every volume that must outlast that: its own, and those of the workspace.
void KeepVolumesOnNode(Json& pod) {
  constexpr std::size_t kLongestName = 29;  // that leaves the annotation's key within 63 characters
  for (const Json& mount : pod["spec"]["initContainers"][0]["volumeMounts"]) {
    const std::string name = TextAt(mount, "name");
    if (name.size() > kLongestName) RenameVolume(pod["spec"], name, kReservedPrefix + Digest({name}).substr(0, 12));
    pod["metadata"]["annotations"][Cat("dev.gvisor.empty-dir.", TextAt(mount, "name"), ".force-shared")] = "true";
  }
}

}  // namespace

void FitToRuntime(Json& pod, const Blueprint& blueprint) {
  Json& spec = pod["spec"];
  if (IsGvisor(blueprint.runtime_handler)) {
    // gVisor lets anyone listen on a low port, and GKE refuses a gVisor pod that has any sysctl.
    spec["securityContext"].erase("sysctls");
    KeepVolumesOnNode(pod);
  } else {
    spec["securityContext"]["sysctls"] = policy::SandboxSysctls();
  }
  if (blueprint.needs_user_namespace && !NamesSeccompProfile(blueprint))
    spec["securityContext"].erase("seccompProfile");
  if (!KeepsRightsForExec(blueprint.runtime_handler)) {
    ForEachContainer(spec, SetRightsOfExecs);
    CheckRightsOfExec(spec["initContainers"][0]);
  }
}

}  // namespace proofbox
