#include "guard/confine/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "guard/confine/privileges.h"
#include "guard/system/calls.h"

namespace proofbox::guard {
namespace {

using Rights = std::uint64_t;

// Newer than the kernel headers that Proofbox builds with.
constexpr Rights kTruncate = 1 << 14;
constexpr Rights kDeviceIoctl = 1 << 15;
constexpr Rights kScopeSocketsAndSignals = 3;
struct RulesetAttributes {
  Rights files, network, scopes;
};

constexpr Rights kReadFile = LANDLOCK_ACCESS_FS_READ_FILE;
constexpr Rights kWriteFile = LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate;
constexpr Rights kOfFiles = LANDLOCK_ACCESS_FS_EXECUTE | kReadFile | kWriteFile | kDeviceIoctl;
constexpr Rights kRead = LANDLOCK_ACCESS_FS_EXECUTE | kReadFile | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr Rights kWrite = ~(LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK);
constexpr Rights kSharedMemory = kReadFile | kWriteFile | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE;

Rights KnownRights(long version) {
  const Rights first_unknown = version >= 5                           ? kDeviceIoctl << 1
                               : version >= kLandlockGuardsTruncation ? kDeviceIoctl
                               : version == 2                         ? kTruncate
                                                                      : LANDLOCK_ACCESS_FS_REFER;
  return first_unknown - 1;
}

long AskVersion() { return syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION); }

class Ruleset {
 public:
  explicit Ruleset(long version) : known_(KnownRights(version)) {
    const RulesetAttributes attributes{.files = known_, .scopes = version >= 6 ? kScopeSocketsAndSignals : 0};
    const long created = syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0);
    ruleset_ = Descriptor(static_cast<int>(Checked(created, "landlock_create_ruleset")));
  }

  long Allow(int handle, Rights rights) const {
    const landlock_path_beneath_attr rule{rights & known_, handle};
    return syscall(SYS_landlock_add_rule, ruleset_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
  }

  void AllowIfPresent(const char* path, Rights rights) const {
    const Descriptor handle(open(path, O_PATH | O_CLOEXEC));
    if (handle.get() >= 0) Checked(Allow(handle.get(), rights), "landlock_add_rule");
  }

  // So that /dev/stdout opens. A pipe or a socket takes no rule, and needs none.
  void AllowReopening(int stream) const {
    struct stat status {};
    if (fstat(stream, &status) != 0 || S_ISDIR(status.st_mode)) return;
    const int mode = fcntl(stream, F_GETFL) & O_ACCMODE;
    Allow(stream, (mode == O_WRONLY ? 0 : kReadFile) | (mode == O_RDONLY ? 0 : kWriteFile));
  }

  void Enforce() const { Checked(syscall(SYS_landlock_restrict_self, ruleset_.get(), 0), "landlock_restrict_self"); }

 private:
  Rights known_;
  Descriptor ruleset_;
};

}  // namespace

int LandlockVersion() { return static_cast<int>(std::max(AskVersion(), 0L)); }

void ConfineWithLandlock(const Grants& grants) {
  const Ruleset rules(Checked(AskVersion(), "landlock_create_ruleset"));
  for (const Grant& grant : grants) {
    const Rights rights = (grant.writable ? kWrite : kRead) & (grant.is_folder ? ~Rights{0} : kOfFiles);
    Checked(rules.Allow(grant.handle.get(), rights), "landlock_add_rule for " + grant.path);
  }
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) rules.AllowReopening(stream);
  rules.AllowIfPresent("/dev/shm", kSharedMemory);
  rules.AllowIfPresent("/proc/self", kRead);
  for (const char* path : {"/proc/cpuinfo", "/proc/filesystems", "/proc/loadavg", "/proc/meminfo", "/proc/stat",
                           "/proc/sys/vm", "/proc/uptime", "/proc/version"}) {
    rules.AllowIfPresent(path, kReadFile);
  }
  ForbidNewPrivileges();
  rules.Enforce();
}

}  // namespace proofbox::guard
