#include "guard/prepare.h"

#include <unistd.h>

#include <filesystem>

#include "guard/trust/nss_database.h"
#include "lib/base/log.h"
#include "lib/base/system.h"

namespace proofbox::guard {
namespace {

namespace fs = std::filesystem;

// What this user cannot read is of no use to the workload either, and is left out.
void CopyContents(const fs::path& source, const fs::path& target) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(source, ignored)) {
    const fs::path copy = target / entry.path().filename();
    if (!entry.is_symlink() && entry.is_directory()) {
      fs::create_directory(copy, ignored);
      CopyContents(entry, copy);
      fs::permissions(copy, entry.status().permissions() | fs::perms::owner_all, ignored);
    } else {
      fs::copy(entry, copy, fs::copy_options::copy_symlinks | fs::copy_options::overwrite_existing, ignored);
    }
    if (!entry.is_symlink()) fs::last_write_time(copy, entry.last_write_time(), ignored);
  }
}

// Once for a workspace, or a restart or a restore would bring back what its user has deleted.
void CopyHomeOnce(const fs::path& home, const fs::path& copy) {
  const fs::path marker = copy / ".pki/.proofbox-home-copied";
  if (fs::exists(marker)) return;
  CopyContents(home, copy);
  fs::create_directories(marker.parent_path());
  std::ignore = ReplaceFile(marker, "");
}

Result<> PointNssToGuard(const fs::path& home) {
  const fs::path modules = home / ".pki/nssdb/pkcs11.txt";
  std::error_code error;
  // As open as the home itself, since a claim may bring an image with another user.
  for (const fs::path& folder : {home / ".pki", modules.parent_path()}) {
    if (fs::create_directories(folder, error)) fs::permissions(folder, fs::status(home).permissions(), error);
  }
  if (error) return Fail("cannot make ", modules.parent_path().string(), ": ", error.message());
  return ReplaceFile(modules, WithGuardsNssModule(ReadFile(modules).value_or("")));
}

}  // namespace

std::string WithUser(std::string passwd, unsigned user_id, unsigned group_id, std::string_view home) {
  std::string name = "sandbox";
  for (const std::string_view line : Split(passwd, '\n')) {
    const auto fields = Split(line, ':');
    if (fields.size() < 3 || line.starts_with('#')) continue;
    if (ParseUnsigned(fields[2]) == user_id) return passwd;
    if (fields[0] == "sandbox") name = Cat("sandbox", user_id);
  }
  if (!passwd.empty() && !passwd.ends_with('\n')) passwd += '\n';
  const bool fits = home.starts_with('/') && home.find_first_of(":\n") == std::string_view::npos;
  return Cat(passwd, name, ":x:", user_id, ":", group_id, "::", fits ? home : "/", ":/bin/sh\n");
}

Result<> Prepare(const std::string& users_file, const std::string& home_copy) {
  const std::string home = Environment("HOME");
  if (!home_copy.empty()) CopyHomeOnce(home, home_copy);
  const Result<> trusted = PointNssToGuard(home_copy.empty() ? home : home_copy);
  // A template may give a container a home that cannot be written, and most never run Chromium.
  if (!trusted) log::Warning("Chromium will not trust the sandbox's CA", {{"error", trusted.error()}});
  if (users_file.empty()) return {};
  return ReplaceFile(users_file, WithUser(ReadFile("/etc/passwd").value_or(""), getuid(), getgid(), home));
}

}  // namespace proofbox::guard
