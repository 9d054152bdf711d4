#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>

#include "lib/base/system.h"

// File calls by descriptor and name, which a link cannot redirect. A failure throws.
namespace proofbox::archive {

// Folders with this prefix hold what is still being unpacked, and are never packed.
inline constexpr std::string_view kStagingPrefix = ".proofbox-unpacking-";
// In a layer, each folder starts with a file of this name, which lists all that the folder has.
inline constexpr std::string_view kNamesEntry = ".proofbox-unpacking-names";
inline constexpr std::size_t kMostDepth = 256;
// Each entry counts as this much more than its content, so a limit on bytes bounds the number of files too.
inline constexpr std::uint64_t kHeaderSize = 512;

inline bool IsPackable(mode_t mode) { return !S_ISSOCK(mode) && !S_ISCHR(mode) && !S_ISBLK(mode); }
void CheckDepth(std::size_t depth, const std::string& path);

// Lets the owner read a file or folder whose mode forbids that, for as long as this lasts.
class LentAccess {
 public:
  LentAccess(int parent, const std::string& name, mode_t mode);
  LentAccess(const LentAccess&) = delete;
  ~LentAccess();

  static bool IsNeededFor(mode_t mode);

 private:
  const int parent_;
  const std::string name_;  // empty if nothing was lent
  const mode_t mode_;
};

// For an entry of a tree that is in use. It gives no descriptor if the entry has gone since its folder was read.
Descriptor OpenUnlessGone(int parent, const std::string& name, int flags, const std::string& shown);

// Says what could not be done to `path`, with errno, if `result` is negative.
int Check(long result, const char* verb, const std::string& path);

// `shown` is the path for messages.
Descriptor OpenFolder(int parent, const std::string& name, const std::string& shown);
void ForEachName(int folder, const std::string& shown, const std::function<void(const std::string& name)>& visit);

// With all that is in it.
void RemoveFolder(int parent, const std::string& name, const std::string& shown);

}  // namespace proofbox::archive
