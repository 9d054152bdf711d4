#include "lib/archive/folders.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>
#include <stdexcept>

namespace proofbox::archive {

int Check(long result, const char* verb, const std::string& path) {
  if (result >= 0) return static_cast<int>(result);
  const std::string why = LastSystemError();
  throw std::runtime_error(Cat("cannot ", verb, " ", Quote(path), ": ", why));
}

void CheckDepth(std::size_t depth, const std::string& path) {
  if (depth > kMostDepth) throw std::runtime_error(Cat(Quote(path), " is more than ", kMostDepth, " folders deep"));
}

bool LentAccess::IsNeededFor(mode_t mode) {
  static const bool kIsRoot = geteuid() == 0;
  const mode_t needed = S_ISDIR(mode) ? S_IRUSR | S_IXUSR : S_IRUSR;
  return (mode & needed) != needed && !kIsRoot;
}

LentAccess::LentAccess(int parent, const std::string& name, mode_t mode)
    : parent_(parent), name_(IsNeededFor(mode) ? name : ""), mode_(mode & ALLPERMS) {
  if (!name_.empty()) std::ignore = fchmodat(parent_, name_.c_str(), mode_ | S_IRUSR | S_IXUSR, AT_SYMLINK_NOFOLLOW);
}

LentAccess::~LentAccess() {
  if (!name_.empty()) std::ignore = fchmodat(parent_, name_.c_str(), mode_, AT_SYMLINK_NOFOLLOW);
}

Descriptor OpenUnlessGone(int parent, const std::string& name, int flags, const std::string& shown) {
  const int opened = openat(parent, name.c_str(), flags | O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  return Descriptor(opened < 0 && errno == ENOENT ? -1 : Check(opened, "read", shown));
}

Descriptor OpenFolder(int parent, const std::string& name, const std::string& shown) {
  return Descriptor(
      Check(openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), "open", shown));
}

void ForEachName(int folder, const std::string& shown, const std::function<void(const std::string& name)>& visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(OpenFolder(folder, ".", shown).Release()), closedir);
  Check(listing ? 0 : -1, "list", shown);
  while (true) {
    errno = 0;
    const dirent* entry = readdir(listing.get());
    if (entry == nullptr) break;
    if (const std::string name = entry->d_name; name != "." && name != "..") visit(name);
  }
  Check(errno == 0 ? 0 : -1, "list", shown);
}

void RemoveFolder(int parent, const std::string& name, const std::string& shown) {
  // Some are read-only, as in Go's module cache.
  if (faccessat(parent, name.c_str(), R_OK | W_OK | X_OK, 0) != 0)
    std::ignore = fchmodat(parent, name.c_str(), S_IRWXU, AT_SYMLINK_NOFOLLOW);
  const Descriptor folder = OpenFolder(parent, name, shown);
  ForEachName(folder.get(), shown, [&](const std::string& child) {
    if (unlinkat(folder.get(), child.c_str(), 0) != 0) RemoveFolder(folder.get(), child, Cat(shown, "/", child));
  });
  Check(unlinkat(parent, name.c_str(), AT_REMOVEDIR), "remove", shown);
}

}  // namespace proofbox::archive
