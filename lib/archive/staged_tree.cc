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

[[noreturn]] void Refuse(const std::string& path) {
  throw std::runtime_error(Cat("the archive's entry ", Quote(path), " is not inside a folder that it has just made"));
}

bool IsPlainName(std::string_view name) { return !name.empty() && name != "." && name != ".."; }

std::array<timespec, 2> TimesOf(const Attributes& attributes) { return {{{0, UTIME_OMIT}, attributes.modified}}; }

bool IsFolder(int parent, const std::string& name, struct stat& status) {
  return fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace

StagedTree::StagedTree(Tree destination, Fidelity fidelity)
    : destination_(std::move(destination)), fidelity_(fidelity) {
  const fs::path path = fs::absolute(destination_.path);
  const fs::path holder = fs::is_directory(fs::symlink_status(path)) ? path : path.parent_path();
  // A restore has one name for it, so that it clears away what a killed one left.
  staging_path_ = holder / Cat(kStagingPrefix, fidelity_ == Fidelity::kRestore ? "restore" : RandomHex(8));
  fs::remove_all(staging_path_);
  Check(mkdir(staging_path_.c_str(), S_IRWXU), "write in", holder);
  staging_ = OpenFolder(AT_FDCWD, staging_path_, staging_path_);
}

StagedTree::~StagedTree() {
  std::error_code ignored;
  fs::remove_all(staging_path_, ignored);
}

// An entry's folder must be open still, so it is one that was made here, and never a link.
StagedTree::Place StagedTree::PlaceOf(const std::string& path) {
  if (path == destination_.name && open_folders_.empty()) return {staging_.get(), path};
  const std::size_t slash = path.rfind('/');
  if (slash == std::string::npos || !IsPlainName(path.substr(slash + 1))) Refuse(path);
  while (!open_folders_.empty() && open_folders_.back().path != path.substr(0, slash)) LeaveFolder();
  if (open_folders_.empty() || open_folders_.size() > kMostDepth) Refuse(path);
  return {open_folders_.back().descriptor.get(), path.substr(slash + 1)};
}

void StagedTree::LeaveFolder() {
  const Folder& folder = open_folders_.back();
  if ((folder.attributes.mode & S_IRWXU) == S_IRWXU) {
    SetAttributes(folder.descriptor.get(), folder.attributes, folder.path);
  } else {
    locked_folders_.emplace_back(folder.path, folder.attributes);
  }
  open_folders_.pop_back();
}

Descriptor StagedTree::Walk(int from, std::string_view path) const {
  Descriptor folder = OpenFolder(from, ".", destination_.path);
  for (const std::string_view name : path.empty() ? std::vector<std::string_view>() : Split(path, '/')) {
    if (!IsPlainName(name)) Refuse(std::string(path));
    folder = OpenFolder(folder.get(), std::string(name), std::string(path));
  }
  return folder;
}

void StagedTree::SetAttributes(int file, const Attributes& attributes, const std::string& path) const {
  const bool is_exact = fidelity_ == Fidelity::kRestore;
  if (is_exact && geteuid() == 0) Check(fchown(file, attributes.user, attributes.group), "set the owner of", path);
  Check(fchmod(file, attributes.mode & (is_exact ? ALLPERMS : ACCESSPERMS)), "set the mode of", path);
  Check(futimens(file, TimesOf(attributes).data()), "set the time of", path);
}

void StagedTree::AddFolder(const std::string& path, const Attributes& attributes) {
  const auto [folder, name] = PlaceOf(path);
  Check(mkdirat(folder, name.c_str(), S_IRWXU), "make", path);
  open_folders_.push_back({path, attributes, OpenFolder(folder, name, path)});
}

void StagedTree::AddFile(const std::string& path, const Attributes& attributes, const std::function<void(int)>& fill) {
  const auto [folder, name] = PlaceOf(path);
  const Descriptor file(
      Check(openat(folder, name.c_str(), O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR), "make", path));
  fill(file.get());
  SetAttributes(file.get(), attributes, path);
}

void StagedTree::AddFifo(const std::string& path, const Attributes& attributes) {
  const auto [folder, name] = PlaceOf(path);
  Check(mkfifoat(folder, name.c_str(), S_IRUSR), "make", path);
  const Descriptor fifo(Check(openat(folder, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK), "open", path));
  SetAttributes(fifo.get(), attributes, path);
}

void StagedTree::AddLink(const std::string& path, const std::string& target, const Attributes& attributes) {
  const auto [folder, name] = PlaceOf(path);
  Check(symlinkat(target.c_str(), folder, name.c_str()), "make", path);
  if (fidelity_ == Fidelity::kRestore && geteuid() == 0)
    Check(fchownat(folder, name.c_str(), attributes.user, attributes.group, AT_SYMLINK_NOFOLLOW), "give away", path);
  // Some file systems keep no time for a link.
  utimensat(folder, name.c_str(), TimesOf(attributes).data(), AT_SYMLINK_NOFOLLOW);
}

void StagedTree::AddHardLink(const std::string& path, const std::string& earlier_path) {
  const auto [folder, name] = PlaceOf(path);
  const std::size_t slash = earlier_path.rfind('/');
  if (slash == std::string::npos || slash == 0) Refuse(earlier_path);
  const Descriptor earlier_folder = Walk(staging_.get(), std::string_view(earlier_path).substr(0, slash));
  Check(linkat(earlier_folder.get(), earlier_path.substr(slash + 1).c_str(), folder, name.c_str(), 0), "link", path);
}

void StagedTree::AddWhiteout(const std::string& path) {
  if (fidelity_ != Fidelity::kRestore)
    throw std::runtime_error(Cat("the archive's entry ", Quote(path), " would delete a file"));
  const std::string name = PlaceOf(path).name;
  if (open_folders_.empty() || name.starts_with(kStagingPrefix)) Refuse(path);
  deletions_.emplace(destination_.path + open_folders_.back().path.substr(destination_.name.size()), name);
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
  if (fidelity_ == Fidelity::kRestore && meets_folder && to.folder != AT_FDCWD) RemoveFolder(to.folder, to.name, path);
  if (fidelity_ == Fidelity::kRestore && brings_folder) unlinkat(to.folder, to.name.c_str(), 0);
  Check(renameat(from.folder, from.name.c_str(), to.folder, to.name.c_str()), "replace", path);
}

void StagedTree::MoveIntoPlace() {
  // A snapshot may come from a template with fewer volumes.
  if (fidelity_ == Fidelity::kRestore && fs::is_empty(staging_path_)) return;
  while (!open_folders_.empty()) LeaveFolder();
  Move({staging_.get(), destination_.name}, {AT_FDCWD, destination_.path}, destination_.path);
  for (const auto& [path, attributes] : locked_folders_) {
    const std::string below = path.substr(std::min(destination_.name.size() + 1, path.size()));
    SetAttributes(Walk(OpenFolder(AT_FDCWD, destination_.path, path).get(), below).get(), attributes, path);
  }
}

}  // namespace proofbox::archive
