#include "lib/archive/staged_tree.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "lib/archive/folders.h"
#include "lib/base/crypto.h"
#include "lib/base/log.h"

namespace proofbox::archive {
namespace {

namespace fs = std::filesystem;

bool IsFolder(int parent, const std::string& name, struct stat& status) {
  return fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace

StagingFolder::StagingFolder(const std::string& destination, Fidelity fidelity) {
  const fs::path path = fs::absolute(destination);
  const fs::path holder = fs::is_directory(fs::symlink_status(path)) ? path : path.parent_path();
  // A restore has one name for it, so that it clears away what a killed one left.
  staging_path = holder / Cat(kStagingPrefix, fidelity == Fidelity::kRestore ? "restore" : RandomHex(8));
  fs::remove_all(staging_path);
  Check(mkdir(staging_path.c_str(), S_IRWXU), "write in", holder);
  staging = OpenFolder(AT_FDCWD, staging_path, staging_path);
}

StagingFolder::~StagingFolder() {
  std::error_code ignored;
  fs::remove_all(staging_path, ignored);
}

void StagedTree::AddWhiteout(const std::string& path) {
  const std::string name = PlaceOf(path).name;
  if (fidelity() != Fidelity::kRestore || path == destination_.name || name.starts_with(kStagingPrefix))
    throw std::runtime_error(Cat("the archive's entry ", Quote(path), " would delete a file"));
  deletions_.emplace(destination_.path + path.substr(0, path.rfind('/')).substr(destination_.name.size()), name);
}

void StagedTree::ApplyDeletions(int folder, const std::string& path) const {
  for (auto [each, end] = deletions_.equal_range(path); each != end; ++each) {
    const std::string& name = each->second;
    try {
      if (unlinkat(folder, name.c_str(), 0) != 0 && errno != ENOENT) RemoveFolder(folder, name, Cat(path, "/", name));
    } catch (const std::runtime_error& error) {
      // A file of another container's user stays, since a failed restore would keep all the rest from its owner.
      log::Warning("a deleted file is back", {{"error", error.what()}});
    }
  }
}

void StagedTree::Move(const Place& from, const Place& to, const std::string& path) const {
  struct stat staged {};
  struct stat present {};
  const bool brings_folder = IsFolder(from.folder, from.name, staged),
             meets_folder = IsFolder(to.folder, to.name, present);
  if (brings_folder && meets_folder) {
    const Descriptor source = OpenFolder(from.folder, from.name, path), target = OpenFolder(to.folder, to.name, path);
    // A volume's own folder is root's, and keeps its mode.
    const bool is_own = present.st_uid == geteuid() && to.folder != AT_FDCWD;
    if (is_own) fchmod(target.get(), present.st_mode | S_IRWXU);
    ApplyDeletions(target.get(), path);
    std::vector<std::string> names;
    ForEachName(source.get(), path, [&names](const std::string& name) { names.push_back(name); });
    for (const std::string& name : names) Move({source.get(), name}, {target.get(), name}, Cat(path, "/", name));
    if (is_own) SetAttributes(target.get(), {staged.st_mode, staged.st_mtim, staged.st_uid, staged.st_gid}, path);
    return;
  }
  if (fidelity() == Fidelity::kRestore && meets_folder && to.folder != AT_FDCWD) RemoveFolder(to.folder, to.name, path);
  if (fidelity() == Fidelity::kRestore && brings_folder) unlinkat(to.folder, to.name.c_str(), 0);
  Check(renameat(from.folder, from.name.c_str(), to.folder, to.name.c_str()), "replace", path);
}

void StagedTree::Finish() {
  // A snapshot may come from a template with fewer volumes.
  if (fidelity() == Fidelity::kRestore && fs::is_empty(staging_path)) return;
  LeaveAllFolders();
  Move({staging.get(), destination_.name}, {AT_FDCWD, destination_.path}, destination_.path);
  LockFolders({AT_FDCWD, destination_.path});
}

}  // namespace proofbox::archive
