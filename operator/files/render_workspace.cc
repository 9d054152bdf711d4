#include "operator/files/render_workspace.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "lib/api/labels.h"
#include "lib/api/sizes.h"
#include "lib/base/system.h"
#include "lib/wire/workspace.h"

namespace proofbox {
namespace {

std::string HomeOf(const Json& container) {
  std::string home;
  for (const Json& variable : ListAt(container, "env")) {
    if (TextAt(variable, "name") == "HOME") home = TextAt(variable, "value");
  }
  return home;
}

Json MountHolding(const std::string& folder, const Json& container) {
  Json deepest;
  for (const Json& mount : ListAt(container, "volumeMounts")) {
    std::string path = TextAt(mount, "mountPath");
    if (path.size() > 1 && path.ends_with('/')) path.pop_back();
    if (IsWithin(folder, path) && path.size() >= TextAt(deepest, "mountPath").size()) deepest = mount;
  }
  return deepest;
}

// The volume that holds `folder`, as a mount with no path, if it is an emptyDir of the template's own.
Json OwnEmptyDirAt(const std::string& folder, const Json& pod_spec, const Json& container) {
  const Json deepest = MountHolding(folder, container);
  for (const Json& volume : ListAt(pod_spec, "volumes")) {
    if (TextAt(volume, "name") == TextAt(deepest, "name") && volume.contains("emptyDir"))
      return {{"name", volume["name"]}};
  }
  return nullptr;
}

// An init container with the image, limits and user of another.
Json ContainerLike(const Json& model, const std::string& name) {
  Json container = {{"name", name}};
  for (const char* field : {"image", "imagePullPolicy", "resources", "securityContext"}) {
    if (model.contains(field)) container[field] = model[field];
  }
  return container;
}

// Null if it is the image's.
Json UserOf(const Json& pod_spec, const Json& container) {
  const Json& own = At(container, "securityContext.runAsUser");
  return own.is_null() ? At(pod_spec, "securityContext.runAsUser") : own;
}

// Whether a volume is one more place on disk for this container's files. What another container can write may be
// unreadable, and what is in memory is often meant never to be stored.
bool IsPrivateFolder(const std::string& volume, const Json& pod_spec, const Json& container) {
  const auto is_it = [&volume](const Json& each) { return TextAt(each, "name") == volume; };
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& other : ListAt(pod_spec, list)) {
      const Json& mounts = ListAt(other, "volumeMounts");
      if (&other != &container && std::any_of(mounts.begin(), mounts.end(), is_it)) return false;
    }
  }
  const Json& volumes = ListAt(pod_spec, "volumes");
  const auto found = std::find_if(volumes.begin(), volumes.end(), is_it);
  return found != volumes.end() && TextAt(*found, "emptyDir.medium").empty();
}

std::optional<double> DiskLimitOf(const Json& container) {
  return ReadQuantity(At(At(container, "resources.limits"), "ephemeral-storage"));
}

// The kubelet counts a pod's emptyDirs on disk against the sum of its containers' limits.
void TellLimitOfDisk(const Json& pod_spec, Json& container) {
  double limit = 0;
  for (const Json& each : ListAt(pod_spec, "containers")) {
    const auto own = DiskLimitOf(each);
    if (!own) return;
    limit += *own;
  }
  std::map<std::string, std::string> paths;  // by volume, which may be mounted twice
  for (const Json& mount : ListAt(container, "volumeMounts"))
    paths.emplace(TextAt(mount, "name"), TextAt(mount, "mountPath"));
  for (const Json& volume : ListAt(pod_spec, "volumes")) {
    if (!volume.contains("emptyDir") || !TextAt(volume, "emptyDir.medium").empty()) paths.erase(TextAt(volume, "name"));
  }
  std::string setting = Cat(std::llround(limit));
  for (const auto& [volume, path] : paths) {
    if (path != kGuardFolder) setting += ":" + path;
  }
  container["env"].push_back({{"name", wire::spool::kDiskVariable}, {"value", setting}});
}

void MountOwnFolder(Json& mount, const Json& volumes) {
  const auto is_its_volume = [&mount](const Json& each) { return At(each, "name") == At(mount, "name"); };
  if (std::none_of(volumes.begin(), volumes.end(), is_its_volume)) return;
  const char* field = TextAt(mount, "subPathExpr").empty() ? "subPath" : "subPathExpr";
  const std::string below = TextAt(mount, field);
  mount[field] = Cat(wire::workspace::kOwnFolder, below.empty() ? "" : "/", below);
}

}  // namespace

void PutHomeOnVolume(Json& container) {
  const std::string home = HomeOf(container);
  const bool is_plain_folder =
      home.size() > 1 && home.starts_with('/') && home.find_first_of("$:") == std::string::npos;
  if (is_plain_folder && !IsWithin(kDefaultHome, home) && MountHolding(home, container).is_null())
    container["volumeMounts"].push_back({{"name", kHomeVolume}, {"mountPath", home}});
}

void ShareWorkspaceWithGuard(const Json& pod_spec, const Json& container, Json& guard) {
  const std::string home = HomeOf(container);
  Json workspace_mount = OwnEmptyDirAt("/workspace", pod_spec, container),
       home_mount = OwnEmptyDirAt(home, pod_spec, container);
  if (workspace_mount.is_null()) workspace_mount["name"] = kWorkspaceVolume;
  if (home_mount.is_null() || home_mount == workspace_mount) home_mount["name"] = kHomeVolume;
  workspace_mount["mountPath"] = wire::workspace::kWorkspaceMount;
  home_mount["mountPath"] = wire::workspace::kHomeMount;
  guard["volumeMounts"].insert(guard["volumeMounts"].end(), {workspace_mount, home_mount});
  std::set<std::string> shared = {TextAt(workspace_mount, "name"), TextAt(home_mount, "name")};
  for (const Json& mount : ListAt(container, "volumeMounts")) {
    const std::string path = TextAt(mount, "mountPath"), volume = TextAt(mount, "name");
    const bool is_below = IsWithin(path, "/workspace") || (home.size() > 1 && IsWithin(path, home));
    if ((is_below || IsPrivateFolder(volume, pod_spec, container)) &&
        !OwnEmptyDirAt(path, pod_spec, container).is_null() && shared.insert(volume).second)
      guard["volumeMounts"].push_back(
          {{"name", volume}, {"mountPath", Cat(wire::workspace::kMounts, "/volume-", volume)}});
  }
  // Only their owner can read some of the files.
  const Json& user = At(container, "securityContext.runAsUser");
  if (!user.is_null() && !guard["securityContext"].contains("runAsUser")) guard["securityContext"]["runAsUser"] = user;
}

void AddSpool(Json& pod_spec, Json& container, Json& guard) {
  TellLimitOfDisk(pod_spec, container);
  const std::string name = Cat(kReservedPrefix, "spool");
  pod_spec["volumes"].push_back({{"name", name}, {"emptyDir", Json::object()}});
  container["volumeMounts"].push_back({{"name", name}, {"mountPath", wire::spool::kOfWorkload}});
  guard["volumeMounts"].push_back({{"name", name}, {"mountPath", wire::spool::kOfGuard}});
  // The kubelet holds a pod to its limits' sum. A full layer, a delta and a draft can each be as large as the files.
  constexpr int kCopies = 3;
  if (const auto own = DiskLimitOf(guard), of_container = DiskLimitOf(container); own && of_container)
    guard["resources"]["limits"]["ephemeral-storage"] =
        Cat(std::llround((*own + kCopies * *of_container) / 1024), "Ki");
}

void AddMemoryWitness(Json& pod_spec, Json& guard) {
  const Json& mounts = guard["volumeMounts"];
  const auto is_saved_and_in_memory = [&mounts](const Json& volume) {
    const auto is_its_mount = [&volume](const Json& mount) { return At(mount, "name") == At(volume, "name"); };
    return TextAt(volume, "emptyDir.medium") == "Memory" && std::any_of(mounts.begin(), mounts.end(), is_its_mount);
  };
  const Json& volumes = ListAt(pod_spec, "volumes");
  if (std::none_of(volumes.begin(), volumes.end(), is_saved_and_in_memory)) return;
  const std::string name = Cat(kReservedPrefix, "memory");
  pod_spec["volumes"].push_back({{"name", name}, {"emptyDir", {{"medium", "Memory"}}}});
  guard["volumeMounts"].push_back({{"name", name}, {"mountPath", wire::workspace::kMemoryWitness}});
}

void GiveWorkspaceToUser(Json& pod_spec, const Json& workload, bool allow_root, bool is_one_pass) {
  Json& first = pod_spec["initContainers"];
  Json volumes = Json::array();
  for (const Json& mount : ListAt(first[0], "volumeMounts")) {
    if (IsWithin(TextAt(mount, "mountPath"), wire::workspace::kMounts)) volumes.push_back(mount);
  }
  bool has_other_users = false;
  for (const char* list : {"initContainers", "containers"}) {
    for (Json& container : pod_spec[list]) {
      if (TextAt(container, "name").starts_with(kReservedPrefix)) continue;
      has_other_users |= UserOf(pod_spec, container) != UserOf(pod_spec, workload);
      for (Json& mount : container["volumeMounts"]) MountOwnFolder(mount, volumes);
    }
  }
  // Root can become any user, and each of those may write there too.
  const std::string mode = has_other_users ? "--own-folders=02777"
                           : allow_root    ? "--own-folders=0777"
                                           : "--own-folders=0755";
  if (!allow_root || is_one_pass || UserOf(pod_spec, workload) == 0) return first[0]["args"].push_back(mode);
  // The guard runs as root then, and only the image may know its user.
  Json maker = ContainerLike(workload, Cat(kPrepareContainerPrefix, "folders"));
  maker["command"] = {kGuardProgram, "prepare", mode};
  maker["volumeMounts"] = volumes;
  maker["volumeMounts"].push_back(MountHolding(kGuardFolder, workload));
  first.insert(first.begin() + 1, std::move(maker));
}

bool IsCopyOfImagesHome(const Json& mount) {
  return TextAt(mount, "name") == kHomeVolume && TextAt(mount, "mountPath") != kDefaultHome;
}

bool MayFillWorkspace(const Json& pod_spec, const Json& container) {
  const Json& mounts = ListAt(container, "volumeMounts");
  return !ListAt(pod_spec, "initContainers").empty() || std::any_of(mounts.begin(), mounts.end(), IsCopyOfImagesHome);
}

Json ListFilesContainer(const Json& guard) {
  Json container = ContainerLike(guard, Cat(kReservedPrefix, "list-files"));
  container["command"] = Json::array({wire::workspace::kArchiver, "list"});
  container["volumeMounts"] = At(guard, "volumeMounts");
  return container;
}

Json AwaitRestoreContainer(const Json& guard) {
  Json container = ContainerLike(guard, kAwaitRestoreContainer);
  container["args"] = Json::array({"await-restore"});
  Json mount = ListAt(guard, "volumeMounts").at(0);
  mount["readOnly"] = true;
  container["volumeMounts"].push_back(mount);
  return container;
}

}  // namespace proofbox
