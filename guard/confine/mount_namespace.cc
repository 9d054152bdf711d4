#include "guard/confine/mount_namespace.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <filesystem>

#include "guard/confine/privileges.h"
#include "guard/system/calls.h"
#include "guard/system/proc_files.h"

namespace proofbox::guard {
namespace {

namespace fs = std::filesystem;

// While the new root is built, it and the old one are folders of a scaffold.
constexpr const char* kOld = "/old";
constexpr const char* kNew = "/new";
constexpr unsigned long kInert = MS_NOSUID | MS_NODEV;

void MountAt(const std::string& point, const char* type, unsigned long flags, const char* options = nullptr) {
  fs::create_directories(point);
  Checked(mount(type, point.c_str(), type, flags, options), Cat("mount ", type, " at ", point));
}

void KeepIdentity(const Identity& identity) {
  if (access("/proc/self/setgroups", F_OK) == 0) WriteTo("/proc/self/setgroups", "deny");
  WriteTo("/proc/self/uid_map", Cat(identity.user, " ", identity.user, " 1\n"));
  WriteTo("/proc/self/gid_map", Cat(identity.group, " ", identity.group, " 1\n"));
}

// The scaffold starts out on /proc, the one folder that is sure to exist and is never granted.
void EnterScaffold() {
  Checked(unshare(CLONE_NEWNS), "unshare");
  Checked(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make the mounts private");
  MountAt("/proc", "tmpfs", kInert);
  const std::string old_root = Cat("/proc", kOld);
  fs::create_directory(old_root);
  Checked(syscall(SYS_pivot_root, "/proc", old_root.c_str()), "pivot_root");
  Checked(chdir("/"), "chdir");
  MountAt(kNew, "tmpfs", kInert, "mode=755");
}

void Bind(const Grant& grant) {
  const std::string point = kNew + grant.path;
  fs::create_directories(grant.is_folder ? fs::path(point) : fs::path(point).parent_path());
  if (!fs::exists(point)) Open(point, O_CREAT | O_WRONLY, 0600);
  Checked(mount((kOld + grant.path).c_str(), point.c_str(), nullptr, MS_BIND | MS_REC, nullptr), "bind " + grant.path);
  struct stat meant {};
  struct stat bound {};
  Checked(fstat(grant.handle.get(), &meant), grant.path);
  Checked(lstat(point.c_str(), &bound), grant.path);
  if (meant.st_dev != bound.st_dev || meant.st_ino != bound.st_ino) {
    throw std::runtime_error(grant.path + " was replaced during the launch");
  }
}

// A remount must repeat the flags that the mount came with.
void MakeReadOnly(const std::string& point) {
  struct statvfs status {};
  // One that cannot be reached now, the tool cannot reach either.
  if (statvfs(point.c_str(), &status) != 0 && (errno == EACCES || errno == ENOENT)) return;
  const unsigned long kept = status.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC);
  Checked(mount(nullptr, point.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | kept, nullptr),
          "make " + point + " read-only");
}

// Writable grants go on top, so that rights add up as they do under Landlock.
void BindAll(const Grants& grants) {
  for (const Grant& grant : grants) {
    if (!grant.writable) Bind(grant);
  }
  const auto mountinfo = ReadFile(Cat(kOld, "/proc/self/mountinfo"));
  if (!mountinfo) throw std::runtime_error(mountinfo.error());
  for (const Mount& each : ParseMounts(*mountinfo)) {
    if (each.point.starts_with(Cat(kNew, "/"))) MakeReadOnly(each.point);
  }
  MountAt(Cat(kNew, "/dev/shm"), "tmpfs", kInert, "size=64m");
  for (const Grant& grant : grants) {
    if (grant.writable) Bind(grant);
  }
}

void Link(const std::string& path, const std::string& target) {
  const fs::path link = kNew + path;
  if (fs::exists(fs::symlink_status(link))) return;
  fs::create_directories(link.parent_path());
  fs::create_symlink(target, link);
}

}  // namespace

void ConfineWithMounts(const Grants& grants, const Identity& identity) {
  std::error_code ignored;
  const std::string working_folder = fs::current_path(ignored);
  KeepIdentity(identity);
  EnterScaffold();
  BindAll(grants);
  for (const Grant& grant : grants) {
    for (const auto& [path, target] : grant.links) Link(path, target);
  }
  Link("/dev/fd", "/proc/self/fd");
  Link("/dev/stdin", "/proc/self/fd/0");
  Link("/dev/stdout", "/proc/self/fd/1");
  Link("/dev/stderr", "/proc/self/fd/2");
  MountAt(Cat(kNew, "/proc"), "proc", kInert | MS_NOEXEC | MS_RDONLY);
  MountAt(Cat(kNew, "/proc/1"), "tmpfs", kInert | MS_RDONLY, "mode=0");
  fs::create_directories(kNew + working_folder, ignored);
  MakeReadOnly(kNew);
  Checked(umount2(kOld, MNT_DETACH), "unmount the old root");
  Checked(chroot(kNew), "chroot");
  if (chdir(working_folder.c_str()) != 0) Checked(chdir("/"), "chdir");
  DropCapabilities();
}

}  // namespace proofbox::guard
