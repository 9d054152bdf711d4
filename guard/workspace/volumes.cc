#include "guard/workspace/volumes.h"

#include <unistd.h>

#include <filesystem>

#include "lib/api/labels.h"
#include "lib/base/crypto.h"
#include "lib/wire/workspace.h"

namespace proofbox::guard {

namespace fs = std::filesystem;
namespace protocol = wire::workspace;

namespace {

// A mark is a link with a random target, which unlike a file's content cannot be half written when the node loses
// power.
constexpr const char *kIdMark = ".volumes-id", *kLossMark = ".volumes-lost";

bool HasMark(const fs::path& folder, const char* name) { return fs::is_symlink(folder / name); }

std::string EnsureMark(const fs::path& folder, const char* name) {
  if (!HasMark(folder, name)) fs::create_symlink(RandomHex(7), folder / name);
  return fs::read_symlink(folder / name);
}

}  // namespace

Result<std::string> EnsureVolumesId(bool was_released) try {
  if (!HasMark(kGuardFolder, kIdMark) && !protocol::IsEmpty()) return "";
  if (!fs::exists(protocol::kMemoryWitness)) return EnsureMark(kGuardFolder, kIdMark);
  if (was_released && !HasMark(protocol::kMemoryWitness, kIdMark)) EnsureMark(kGuardFolder, kLossMark);
  return EnsureMark(kGuardFolder, kIdMark) + EnsureMark(protocol::kMemoryWitness, kIdMark);
} catch (const fs::filesystem_error& error) {
  return Fail("cannot mark the pod's volumes: ", error.what());
}

Result<> MakeOwnFolders(unsigned mode) try {
  for (const fs::path& mount : fs::directory_iterator(protocol::kMounts)) {
    // After a restart it is there, with whichever mode its user has given it.
    if (fs::create_directory(mount / protocol::kOwnFolder))
      fs::permissions(mount / protocol::kOwnFolder, static_cast<fs::perms>(mode));
  }
  return {};
} catch (const fs::filesystem_error& error) {
  return Fail("cannot make the workspace's folders: ", error.what());
}

void GiveOwnFoldersTo(unsigned user, unsigned group) {
  std::error_code ignored;
  for (const fs::path& mount : fs::directory_iterator(protocol::kMounts, ignored))
    std::ignore = lchown((mount / protocol::kOwnFolder).c_str(), user, group);
}

bool HasLostVolumesInMemory() { return HasMark(kGuardFolder, kLossMark); }

}  // namespace proofbox::guard
