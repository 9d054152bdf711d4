#include "cli/cluster/reader_sandbox.h"

#include <nlohmann/json.hpp>

#include "lib/api/labels.h"
#include "lib/base/crypto.h"

namespace proofbox::cli {
namespace {

Json Picked(const Json& object, std::initializer_list<const char*> fields) {
  Json picked = Json::object();
  for (const char* field : fields) picked[field] = At(object, field);
  return WithoutNullMembers(picked);
}

Workload WorkloadOf(const Sandbox& sandbox) {
  if (sandbox.pool_ref.empty()) return sandbox.workload;
  return ReadSandboxPool({{"spec", ParseJson(*sandbox.status.pool_spec).value_or(Json())}}).workload;
}

Json PodOf(const Workload& workload) { return At(ParseJson(*workload.pod_template).value_or(Json()), "spec"); }

Json ContainerOf(const Workload& workload) {
  const Json pod = PodOf(workload);
  for (const Json& each : ListAt(pod, "containers")) {
    if (NameOfContainer(each) == workload.runner->container) return each;
  }
  return nullptr;
}

// It runs where the source could, as the same user and with its files at the same paths.
Json ReaderPod(const Sandbox& source, const Workload& workload) {
  const Json pod = PodOf(workload), container = ContainerOf(workload);
  Json reader = Picked(pod, {"runtimeClassName", "securityContext", "imagePullSecrets", "serviceAccountName",
                             "nodeSelector", "tolerations"});
  Json idler = Picked(container, {"image", "imagePullPolicy", "securityContext", "resources", "workingDir"});
  if (source.own && !source.own->image.empty())
    idler.update({{"image", source.own->image}, {"imagePullPolicy", "Always"}});
  if (source.status.workspace && source.status.workspace->has_layers && source.restored_files == FileScope::kAll)
    idler["image"] = source.status.workspace->image;
  idler["command"] = {kGuardProgram, "idle"};
  idler["env"].push_back({{"name", "HOME"}, {"value", HomeOf(source)}});
  std::map<std::string, Json> volumes;
  for (const Json& volume : ListAt(pod, "volumes")) {
    if (volume.contains("emptyDir")) volumes[TextAt(volume, "name")] = volume;
  }
  for (const auto& [name, claim] : source.status.volume_claims)
    volumes[name] = {{"name", name}, {"persistentVolumeClaim", {{"claimName", claim}, {"readOnly", true}}}};
  for (const Json& mount : ListAt(container, "volumeMounts")) {
    if (volumes.contains(TextAt(mount, "name"))) idler["volumeMounts"].push_back(mount);
  }
  for (const auto& [name, volume] : volumes) reader["volumes"].push_back(volume);
  reader["containers"].push_back(idler);
  return reader;
}

}  // namespace

std::string HomeOf(const Sandbox& sandbox) {
  const Json container = ContainerOf(WorkloadOf(sandbox));
  for (const Json& variable : ListAt(container, "env")) {
    if (TextAt(variable, "name") == "HOME" && variable.contains("value")) return TextAt(variable, "value");
  }
  return kDefaultHome;
}

std::vector<std::string> MountsOf(const Sandbox& sandbox) {
  const Json container = ContainerOf(WorkloadOf(sandbox));
  std::vector<std::string> paths;
  for (const Json& mount : ListAt(container, "volumeMounts")) paths.push_back(TextAt(mount, "mountPath"));
  return paths;
}

Result<> WithReaderSandbox(const Kubectl& kubectl, const Sandbox& source, Duration timeout, const Console& console,
                           const std::function<Result<>(const Sandbox& reader)>& use) {
  const SandboxStatus& status = source.status;
  const Workload workload = WorkloadOf(source);
  if ((!status.workspace && status.volume_claims.empty()) || workload.pod_template->empty())
    return Fail("Sandbox ", Quote(source.meta.key.name), " has neither a running pod nor a saved workspace");

  const std::string name = "cp-" + RandomHex(5);
  // It expires by itself, should this command be killed.
  Json spec = {{"egress", Json::array()},
               {"workspacePolicy", "Discard"},
               {"restoredFiles", NameOf(source.restored_files)},
               {"shutdownPolicy", "Delete"},
               {"shutdownTime", FormatTime(WallTime() + timeout + 1h)}};
  spec["podTemplate"]["spec"] = ReaderPod(source, workload);
  if (!workload.policy_ref.empty()) spec["policyRef"]["name"] = *workload.policy_ref;
  if (status.workspace) spec["snapshotRef"]["name"] = name;
  const auto reader = kubectl.Create(NewObject("Sandbox", name, spec));
  if (!reader) return Fail(reader.error());

  Json snapshot = NewObject("SandboxSnapshot", name, {{"sandboxRef", {{"name", source.meta.key.name}}}});
  snapshot["metadata"]["ownerReferences"].push_back(
      {{"apiVersion", kApiVersion}, {"kind", "Sandbox"}, {"name", name}, {"uid", ReadMeta(*reader).uid}});
  Result<> used = (status.workspace ? kubectl.Create(snapshot) : reader)
                      .and_then([&](const Json& /*made*/) { return WaitUntilReady(kubectl, name, timeout, console); })
                      .and_then(use);
  if (!kubectl.Output({"delete", kSandboxType + name, "--wait=false", "--ignore-not-found"}))
    console.Note(Cat("Sandbox ", name, " is still there. Delete it yourself."));
  return used;
}

}  // namespace proofbox::cli
