#include "runner/file_entry.h"

#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "guard/system/calls.h"
#include "lib/base/user_attributes.h"
#include "lib/wire/runner_messages.h"
#include "runner/accounts.h"

namespace proofbox::guard {
namespace {

const char* KindOf(mode_t mode) {
  return S_ISDIR(mode) ? "folder" : S_ISREG(mode) ? "file" : S_ISLNK(mode) ? "link" : "other";
}

}  // namespace

Json DescribeFile(const std::filesystem::path& path) {
  // Once for each file call, which is a process of its own.
  static const std::string kUsers = UsersWithOwn(), kGroups = ReadAccounts("/etc/group");
  struct stat status {};
  Checked(lstat(path.c_str(), &status), "stat");
  Json entry;
  entry["path"] = path.string();
  entry["kind"] = KindOf(status.st_mode);
  entry["size"] = status.st_size;
  entry["user"] = status.st_uid;
  entry["user_name"] = NameIn(kUsers, status.st_uid);
  entry["group"] = status.st_gid;
  entry["group_name"] = NameIn(kGroups, status.st_gid);
  entry["mode"] = status.st_mode & ALLPERMS;
  entry["modified"] = status.st_mtime;
  for (const auto& [name, value] : S_ISREG(status.st_mode) ? ReadUserAttributes(path) : StringMap()) {
    if (name.starts_with(kMetadataAttributePrefix))
      entry[Cat(wire::runner::kMetadataPrefix, name.substr(kMetadataAttributePrefix.size()))] = value;
  }
  if (!S_ISLNK(status.st_mode)) return entry;
  std::error_code error;
  entry["target"] = std::filesystem::read_symlink(path, error).string();
  if (const auto end = std::filesystem::canonical(path, error); !error) entry["target_path"] = end.string();
  if (stat(path.c_str(), &status) == 0) entry["target_kind"] = KindOf(status.st_mode);
  return entry;
}

}  // namespace proofbox::guard
