#include "guard/confine/grant.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <deque>
#include <filesystem>

#include "guard/system/calls.h"

namespace proofbox::guard {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;

void Prepend(std::deque<std::string>& steps, std::string_view path) {
  std::vector<std::string_view> parts = Split(path, '/');
  std::erase_if(parts, [](std::string_view part) { return part.empty() || part == "."; });
  if (path.starts_with('/')) parts.insert(parts.begin(), "/");
  steps.insert(steps.begin(), parts.begin(), parts.end());
}

}  // namespace

Grant Resolve(const std::string& path, bool writable) {
  Grant grant{.writable = writable};
  std::deque<std::string> steps;
  Prepend(steps, path);
  for (int links = 0; !steps.empty();) {
    const std::string step = std::move(steps.front());
    steps.pop_front();
    Descriptor next(Checked(openat(grant.handle.get(), step.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC), path));
    struct stat status {};
    Checked(fstat(next.get(), &status), path);
    const fs::path reached = step == ".." ? fs::path(grant.path).parent_path() : fs::path(grant.path) / step;
    if (S_ISLNK(status.st_mode)) {
      errno = ELOOP;
      if (++links > kMostLinks) throw CallError(path);
      Prepend(steps, grant.links[reached] = fs::read_symlink(reached));
      continue;
    }
    grant.path = reached;
    grant.handle = std::move(next);
    grant.is_folder = S_ISDIR(status.st_mode);
  }
  return grant;
}

}  // namespace proofbox::guard
