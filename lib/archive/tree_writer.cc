#include "lib/archive/tree_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "lib/archive/folders.h"

namespace proofbox::archive {
namespace {

[[noreturn]] void Refuse(const std::string& path) {
  throw std::runtime_error(Cat("the archive's entry ", Quote(path), " is not inside a folder that it has just made"));
}

bool IsPlainName(std::string_view name) { return !name.empty() && name != "." && name != ".."; }

std::array<timespec, 2> TimesOf(const Attributes& attributes) { return {{{0, UTIME_OMIT}, attributes.modified}}; }

}  // namespace

// An entry's folder must be open still, so it is one that was entered here, and never a link.
Place TreeWriter::PlaceOf(const std::string& path) {
  if (path == name_ && open_folders_.empty()) return top_;
  const std::size_t slash = path.rfind('/');
  if (slash == std::string::npos || !IsPlainName(path.substr(slash + 1))) Refuse(path);
  while (!open_folders_.empty() && open_folders_.back().path != path.substr(0, slash)) LeaveFolder();
  if (open_folders_.empty() || open_folders_.size() > kMostDepth) Refuse(path);
  return {open_folders_.back().descriptor.get(), path.substr(slash + 1)};
}

void TreeWriter::LeaveFolder() {
  const Folder& folder = open_folders_.back();
  if ((folder.attributes.mode & S_IRWXU) == S_IRWXU) {
    SetAttributes(folder.descriptor.get(), folder.attributes, folder.path);
  } else {
    locked_folders_.emplace_back(folder.path, folder.attributes);
  }
  open_folders_.pop_back();
}

void TreeWriter::LeaveAllFolders() {
  while (!open_folders_.empty()) LeaveFolder();
}

void TreeWriter::LockFolders(const Place& top) const {
  for (const auto& [path, attributes] : locked_folders_) SetAttributes(Walk(top, path).get(), attributes, path);
}

void TreeWriter::Finish() {
  LeaveAllFolders();
  LockFolders(top_);
}

Descriptor TreeWriter::Walk(const Place& top, const std::string& path) const {
  const std::vector<std::string_view> names = Split(path, '/');
  if (names.empty() || names[0] != name_ || !std::ranges::all_of(names, IsPlainName)) Refuse(path);
  Descriptor folder = OpenFolder(top.folder, top.name, path);
  for (std::size_t i = 1; i < names.size(); ++i) folder = OpenFolder(folder.get(), std::string(names[i]), path);
  return folder;
}

void TreeWriter::SetAttributes(int file, const Attributes& attributes, const std::string& path) const {
  const bool is_exact = fidelity_ == Fidelity::kRestore;
  if (is_exact && geteuid() == 0) Check(fchown(file, attributes.user, attributes.group), "set the owner of", path);
  const int changed = fchmod(file, attributes.mode & (is_exact ? ALLPERMS : ACCESSPERMS));
  // What was there already may be another user's, such as /tmp. This user cannot have changed its mode either.
  if (changed != 0 && errno == EPERM) return;
  Check(changed, "set the mode of", path);
  Check(futimens(file, TimesOf(attributes).data()), "set the time of", path);
}

bool TreeWriter::IsMountedOver(const std::string& path) const {
  return std::ranges::any_of(mounts_, [&path](const std::string& mount) { return IsWithin(path, mount); });
}

void TreeWriter::Remove(const Place& place, const std::string& path) const {
  if (std::ranges::any_of(mounts_, [&path](const std::string& mount) { return IsWithin(mount, path); })) return;
  if (unlinkat(place.folder, place.name.c_str(), 0) == 0 || errno == ENOENT) return;
  if (errno != EISDIR) Check(-1, "remove", path);
  RemoveFolder(place.folder, place.name, path);
}

int TreeWriter::Replace(const std::string& path, const std::function<int(int, const char*)>& make) {
  const Place place = PlaceOf(path);
  if (const int made = make(place.folder, place.name.c_str()); made >= 0 || errno != EEXIST)
    return Check(made, "make", path);
  Remove(place, path);
  return Check(make(place.folder, place.name.c_str()), "make", path);
}

void TreeWriter::AddFolder(const std::string& path, const Attributes& attributes) {
  Replace(path, [](int folder, const char* name) {
    struct stat present {};
    if (fstatat(folder, name, &present, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISDIR(present.st_mode))
      return mkdirat(folder, name, S_IRWXU);
    if ((present.st_mode & S_IRWXU) != S_IRWXU) std::ignore = fchmodat(folder, name, S_IRWXU, AT_SYMLINK_NOFOLLOW);
    return 0;
  });
  const auto [folder, name] = PlaceOf(path);
  open_folders_.push_back({path, attributes, OpenFolder(folder, name, path)});
}

void TreeWriter::AddFile(const std::string& path, const Attributes& attributes, const std::function<void(int)>& fill) {
  const Descriptor file(Replace(path, [](int folder, const char* name) {
    const int made = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    if (made >= 0 || errno != EEXIST) return made;
    // A user may write a file whose folder is not theirs to change.
    if (faccessat(folder, ".", W_OK, 0) != 0) return openat(folder, name, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_NONBLOCK);
    errno = EEXIST;
    return -1;
  }));
  fill(file.get());
  SetAttributes(file.get(), attributes, path);
}

void TreeWriter::AddFifo(const std::string& path, const Attributes& attributes) {
  Replace(path, [](int folder, const char* name) { return mkfifoat(folder, name, S_IRUSR); });
  const auto [folder, name] = PlaceOf(path);
  const Descriptor fifo(Check(openat(folder, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK), "open", path));
  SetAttributes(fifo.get(), attributes, path);
}

void TreeWriter::AddLink(const std::string& path, const std::string& target, const Attributes& attributes) {
  Replace(path, [&target](int folder, const char* name) { return symlinkat(target.c_str(), folder, name); });
  const auto [folder, name] = PlaceOf(path);
  if (fidelity_ == Fidelity::kRestore && geteuid() == 0)
    Check(fchownat(folder, name.c_str(), attributes.user, attributes.group, AT_SYMLINK_NOFOLLOW), "give away", path);
  // Some file systems keep no time for a link.
  utimensat(folder, name.c_str(), TimesOf(attributes).data(), AT_SYMLINK_NOFOLLOW);
}

void TreeWriter::AddHardLink(const std::string& path, const std::string& earlier_path) {
  const std::size_t slash = earlier_path.rfind('/');
  if (slash == std::string::npos) Refuse(earlier_path);
  const Descriptor earlier_folder = Walk(top_, earlier_path.substr(0, slash));
  Replace(path, [&](int folder, const char* name) {
    return linkat(earlier_folder.get(), earlier_path.substr(slash + 1).c_str(), folder, name, 0);
  });
}

void TreeWriter::AddWhiteout(const std::string& path) {
  if (path == name_) Refuse(path);
  Remove(PlaceOf(path), path);
}

void TreeWriter::KeepOnly(const std::string& path, std::string_view names) {
  const int folder = PlaceOf(path).folder;
  const std::string folder_path = path.substr(0, path.rfind('/'));
  std::vector<std::string_view> kept = Split(names, '\0');
  std::ranges::sort(kept);
  std::vector<std::string> others;
  ForEachName(folder, folder_path, [&](const std::string& name) {
    if (!std::ranges::binary_search(kept, std::string_view(name))) others.push_back(name);
  });
  // In a folder that this user cannot change, such a name is not one that they deleted. The runtime has made it.
  if (others.empty() || faccessat(folder, ".", W_OK, 0) != 0) return;
  for (const std::string& name : others) Remove({folder, name}, Cat(folder_path, "/", name));
}

}  // namespace proofbox::archive
