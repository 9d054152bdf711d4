#include "guard/runner/file_entry.h"

#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "guard/system/calls.h"

namespace proofbox::guard {
namespace {

constexpr std::size_t kLargestAccountFile = 1 << 20;

const char* KindOf(mode_t mode) {
  return S_ISDIR(mode) ? "folder" : S_ISREG(mode) ? "file" : S_ISLNK(mode) ? "link" : "other";
}

// A static program cannot use getpwuid, which loads the image's own libraries.
std::string NameIn(const std::string& accounts, unsigned id) {
  for (const std::string_view line : Split(accounts, '\n')) {
    if (const auto fields = Split(line, ':'); fields.size() > 2 && ParseUnsigned(fields[2]) == id)
      return std::string(fields[0]);
  }
  return Cat(id);
}

std::string ReadAccounts(const char* file) { return ReadFile(file, kLargestAccountFile).value_or(""); }

}  // namespace

std::string NameOfUser(unsigned id) { return NameIn(ReadAccounts("/etc/passwd"), id); }

Json DescribeFile(const std::filesystem::path& path) {
  // Once for each file call, which is a process of its own.
  static const std::string kUsers = ReadAccounts("/etc/passwd"), kGroups = ReadAccounts("/etc/group");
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
  if (!S_ISLNK(status.st_mode)) return entry;
  entry["target"] = std::filesystem::read_symlink(path).string();
  if (stat(path.c_str(), &status) == 0) entry["target_kind"] = KindOf(status.st_mode);
  return entry;
}

}  // namespace proofbox::guard
