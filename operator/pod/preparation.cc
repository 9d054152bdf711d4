#include "operator/pod/preparation.h"

#include <nlohmann/json.hpp>

#include "lib/api/labels.h"
#include "lib/base/system.h"
#include "operator/files/render_workspace.h"

namespace proofbox {
namespace {

constexpr const char* kUsersVolume = "proofbox-users";
constexpr const char* kUsersFolder = "/.proofbox-users";
constexpr const char* kHomeCopy = "/.proofbox-home";
constexpr const char* kPasswd = "/etc/passwd";

bool Covers(const Json& mount, const std::string& path) {
  std::string folder = TextAt(mount, "mountPath");
  if (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  return IsWithin(path, folder);
}

// Root is left the image's own file, which package managers replace by a rename.
bool NeedsUserName(const Json& pod_spec, const Json& container) {
  const Json& decider = At(container, "securityContext.runAsUser").is_null() ? pod_spec : container;
  const Json& mounts = ListAt(container, "volumeMounts");
  return IntegerAt(decider, "securityContext.runAsUser") != 0 &&
         std::none_of(mounts.begin(), mounts.end(), [](const Json& mount) { return Covers(mount, kPasswd); });
}

// As much of the container as decides what `guard prepare` does.
Json PreparerOf(const Json& container, bool name_user) {
  Json preparer = {{"command", {kGuardProgram, "prepare"}}};
  for (const char* field : {"image", "imagePullPolicy", "securityContext"}) {
    if (container.contains(field)) preparer[field] = container[field];
  }
  std::string home;
  for (const Json& variable : ListAt(container, "env")) {
    if (TextAt(variable, "name") != "HOME") continue;
    home = TextAt(variable, "value");
    preparer["env"] = Json::array({variable});
  }
  for (const Json& mount : ListAt(container, "volumeMounts")) {
    if (IsCopyOfImagesHome(mount)) {
      preparer["volumeMounts"].push_back(mount);
      preparer["volumeMounts"].back()["mountPath"] = kHomeCopy;
      preparer["command"].push_back(Cat("--home-copy=", kHomeCopy));
    } else if (Covers(mount, kGuardFolder) || (Covers(mount, home) && !mount.contains("subPathExpr"))) {
      preparer["volumeMounts"].push_back(mount);
    }
  }
  if (name_user) preparer["volumeMounts"].push_back({{"name", kUsersVolume}, {"mountPath", kUsersFolder}});
  return preparer;
}

}  // namespace

void AddPreparation(Json& pod_spec, bool name_users) {
  std::vector<Json> kinds;
  Json preparers = Json::array();
  bool any_user_named = false;
  for (const char* list : {"initContainers", "containers"}) {
    for (Json& container : pod_spec[list]) {
      if (TextAt(container, "name").starts_with(kReservedPrefix)) continue;
      const bool name_user = name_users && NeedsUserName(pod_spec, container);
      Json preparer = PreparerOf(container, name_user);
      const auto number = std::ranges::find(kinds, preparer) - kinds.begin();
      if (name_user) {
        any_user_named = true;
        container["volumeMounts"].push_back(
            {{"name", kUsersVolume}, {"mountPath", kPasswd}, {"subPath", Cat(number)}, {"readOnly", true}});
      }
      if (number < std::ssize(kinds)) continue;
      kinds.push_back(preparer);
      preparer["name"] = Cat(kPrepareContainerPrefix, number);
      preparer["resources"] = container["resources"];  // which leaves the pod's totals as they were
      if (name_user) preparer["command"].push_back(Cat("--users=", kUsersFolder, "/", number));
      preparers.push_back(std::move(preparer));
    }
  }
  if (any_user_named) pod_spec["volumes"].push_back({{"name", kUsersVolume}, {"emptyDir", Json::object()}});
  Json& first = pod_spec["initContainers"];
  const bool makes_folders = first.size() > 1 && TextAt(first[1], "name").starts_with(kPrepareContainerPrefix);
  first.insert(first.begin() + (makes_folders ? 2 : 1), preparers.begin(), preparers.end());
}

}  // namespace proofbox
