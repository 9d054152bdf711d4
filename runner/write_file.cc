#include "runner/write_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>

#include "guard/system/calls.h"
#include "lib/base/crypto.h"
#include "lib/base/user_attributes.h"
#include "runner/file_entry.h"

namespace proofbox::guard {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kNewFileMode = 0666, kPrivateMode = 0600;
constexpr int kMostLinks = 40;

// A file call is a process of its own, so it has one draft. The runner sends it SIGTERM when its client goes.
class Draft {
 public:
  Draft(const fs::path& folder, std::string_view prefix, mode_t mode) {
    path_ = folder / Cat(prefix, RandomHex(8));
    std::signal(SIGTERM, [](int) {
      unlink(path_.c_str());
      _exit(ECANCELED);
    });
    file_ = Open(path_, O_RDWR | O_CREAT | O_EXCL, mode);
  }
  Draft(const Draft&) = delete;
  ~Draft() { unlink(path_.c_str()); }

  int get() const { return file_.get(); }
  static bool MoveTo(const fs::path& target) { return rename(path_.c_str(), target.c_str()) == 0; }

 private:
  static inline std::string path_;
  Descriptor file_;
};

// A write goes through a link, even one to a file that does not exist yet.
fs::path FollowLinks(fs::path path) {
  for (int links = 0; fs::is_symlink(path); ++links) {
    if (links == kMostLinks) throw std::system_error(ELOOP, std::generic_category());
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

void TakeInput(int target) {
  CopyBytes(STDIN_FILENO, target);
  // The input also ends if the runner is killed, and then nothing reads the output.
  pollfd output{STDOUT_FILENO, 0, 0};
  if (poll(&output, 1, 0) > 0) throw std::system_error(ECANCELED, std::generic_category());
}

void SetAttributes(int file, const StringMap& attributes) {
  if (const int error = SetUserAttributes(file, attributes)) throw std::system_error(error, std::generic_category());
}

void Replace(const fs::path& path, const struct stat& old, const StringMap& new_metadata) {
  const Descriptor file = Open(path, O_WRONLY);
  StringMap attributes = new_metadata;
  std::vector<std::string> stale;
  for (const auto& [name, value] : ReadUserAttributes(file.get()))
    name.starts_with(kMetadataAttributePrefix) ? stale.push_back(name) : void(attributes.emplace(name, value));

  std::optional<Draft> draft;
  try {
    draft.emplace(path.parent_path(), kDraftOfOldFile, kPrivateMode);
  } catch (const CallError&) {  // a file can be writable in a folder that is not
    draft.emplace(fs::temp_directory_path(), kDraftOfOldFile, kPrivateMode);
  }
  TakeInput(draft->get());
  const bool can_take_its_place = old.st_nlink == 1 && SetUserAttributes(draft->get(), attributes) == 0 &&
                                  fchown(draft->get(), old.st_uid, old.st_gid) == 0 &&
                                  fchmod(draft->get(), old.st_mode & ALLPERMS) == 0;
  if (can_take_its_place && Draft::MoveTo(path)) return;

  // It has other names or another owner, or is mounted there. All of the content has come, so only now is it changed.
  std::signal(SIGTERM, SIG_IGN);
  SetAttributes(file.get(), new_metadata);
  for (const std::string& name : stale) {
    if (!new_metadata.contains(name)) fremovexattr(file.get(), name.c_str());
  }
  Checked(lseek(draft->get(), 0, SEEK_SET), "lseek");
  Checked(ftruncate(file.get(), 0), "ftruncate");
  CopyBytes(draft->get(), file.get());
}

}  // namespace

bool IsDraft(std::string_view name) { return name.starts_with(kDraftOfNewFile) || name.starts_with(kDraftOfOldFile); }

void CopyBytes(int source, int target, std::uint64_t most) {
  std::vector<char> buffer(1 << 18);
  while (most > 0) {
    const ssize_t count =
        Checked(TEMP_FAILURE_RETRY(read(source, buffer.data(), std::min<std::uint64_t>(buffer.size(), most))), "read");
    if (count == 0) return;
    if (!WriteAll(target, {buffer.data(), static_cast<std::size_t>(count)})) throw CallError("write");
    most -= count;
  }
}

void WriteFileFromInput(const fs::path& path, const StringMap& metadata) {
  StringMap attributes;
  for (const auto& [name, value] : metadata) attributes[Cat(kMetadataAttributePrefix, name)] = value;
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && S_ISREG(old.st_mode)) return Replace(FollowLinks(path), old, attributes);
  if (exists) {  // a device or a pipe has no content to keep
    const Descriptor special = Open(path, O_WRONLY);
    SetAttributes(special.get(), attributes);
    return TakeInput(special.get());
  }
  const fs::path target = FollowLinks(path);
  const Draft draft(target.parent_path(), kDraftOfNewFile, kNewFileMode);
  SetAttributes(draft.get(), attributes);
  TakeInput(draft.get());
  if (!Draft::MoveTo(target)) throw CallError("rename");
}

}  // namespace proofbox::guard
