#include "operator/pod/one_pass.h"

#include <nlohmann/json.hpp>

#include "lib/base/system.h"
#include "lib/wire/init.h"
#include "operator/pod/runner.h"

namespace proofbox {
namespace {

constexpr const char* kNamesVolume = "proofbox-names";

void MakeOrdinary(Json& guard) {
  guard.erase("restartPolicy");
  guard.erase("startupProbe");
  guard["args"].push_back("--one-pass");
  // The kubelet goes on to the next container when this returns.
  Json hook = Json::array({"/usr/bin/proofbox-guard", "await-start"});
  if (guard.contains("lifecycle")) hook.push_back("--check-exec");
  guard["lifecycle"]["postStart"]["exec"]["command"] = hook;
}

}  // namespace

void StartInOnePass(Json& pod_spec, const Blueprint& blueprint) {
  Json guard = std::move(pod_spec["initContainers"][0]), workload = std::move(pod_spec["containers"][0]);
  MakeOrdinary(guard);
  workload["command"] = InitCommand(workload, blueprint);
  if (blueprint.has_claimable_images) {
    const Json source = {{"fieldPath", Cat("metadata.annotations['", annotation::kClaimedImage, "']")}};
    workload["env"].push_back({{"name", wire::init::kImageVariable}, {"valueFrom", {{"fieldRef", source}}}});
  }
  Json& mounts = workload["volumeMounts"];
  const auto is_for_names = [](const Json& mount) {
    return IsWithin(wire::init::kNamesFolder, TextAt(mount, "mountPath"));
  };
  if (std::none_of(mounts.begin(), mounts.end(), is_for_names)) {
    mounts.push_back({{"name", kNamesVolume}, {"mountPath", wire::init::kNamesFolder}});
    pod_spec["volumes"].push_back({{"name", kNamesVolume}, {"emptyDir", Json::object()}});
  }
  // Last, so that it lies on top of any volume that a link in the image leads there.
  mounts.push_back(
      {{"name", guard["volumeMounts"][0]["name"]}, {"mountPath", wire::init::kFolder}, {"readOnly", true}});
  pod_spec.erase("initContainers");
  pod_spec["containers"] = Json::array({std::move(guard), std::move(workload)});
}

bool HoldsWorkload(const Json& pod_spec) {
  const Json& containers = ListAt(pod_spec, "containers");
  if (containers.size() != 2) return false;
  const Json& command = ListAt(containers[1], "command");
  Json without_guard;
  without_guard["podTemplate"]["spec"] = {{"initContainers", At(pod_spec, "initContainers")},
                                          {"containers", Json::array({containers[1]})}};
  without_guard["podTemplate"]["spec"]["containers"][0].erase("env");
  return command.size() > 1 && command[0] == wire::init::kProgram && command[1] == "init" &&
         WhyNotOnePass(without_guard).empty();
}

}  // namespace proofbox
