#include "guard/tools/confined_command.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <iostream>

#include "guard/confine/call_filter.h"
#include "guard/confine/keeper.h"
#include "guard/confine/landlock.h"
#include "guard/confine/limits.h"
#include "guard/confine/privileges.h"
#include "guard/system/calls.h"
#include "guard/system/child.h"
#include "guard/tools/launch.h"
#include "lib/base/units.h"

namespace proofbox::guard {
namespace {

void Say(const std::string& message) { std::cerr << "proofbox-guard: " + message + "\n"; }

// The proofs ran in other processes. This is the one that becomes the tool.
void ConfirmConfinement(pid_t keeper) {
  if (TryToOpen(Cat("/proc/", keeper, "/cmdline")) == 0) {
    throw std::runtime_error("its file rules are NoEffect: it can still read its parent's /proc entries");
  }
  if (Descriptor(socket(AF_UNIX, SOCK_DGRAM, 0)).get() >= 0) {
    throw std::runtime_error("seccomp-filter is NoEffect: it can still make a socket");
  }
}

int BecomeCommand(const ConfinedCommand& confined) {
  const pid_t keeper = getppid();
  const bool landlock = confined.files == FileConfinement::kLandlock;

  Checked(setsid(), "setsid");
  if (landlock) ConfineWithLandlock(confined.grants);
  DropCapabilities();
  LoadCallFilter({.allow_tcp_and_udp = confined.tool.network == ToolNetwork::kSupervisor,
                  .deny_truncate = landlock && LandlockVersion() < kLandlockGuardsTruncation,
                  .keeper = keeper});
  ConfirmConfinement(keeper);
  ApplyLimits(confined.tool.limits);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  return Become(confined.program, Cat(" It must be on a path that tool ", Quote(confined.tool.name), " may read."));
}

}  // namespace

int OrNotLaunched(const std::string& tool, const std::function<int()>& step) {
  try {
    return step();
  } catch (const std::exception& error) {
    Say(Cat("tool ", Quote(tool), " did not start: ", error.what()));
    return kExitNotLaunched;
  }
}

int KeepCommand(const ConfinedCommand& confined, const Descriptor& lifeline) {
  const Tool& tool = confined.tool;
  // Apart from the caller's group, so that what stops or kills the caller leaves the deadline running.
  Checked(setsid(), "setsid");
  if (confined.files == FileConfinement::kMounts) ConfineWithMounts(confined.grants, confined.identity);
  Checked(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "PR_SET_DUMPABLE");
  const Keeper keeper;
  const pid_t command = Spawn([&] { return OrNotLaunched(tool.name, [&] { return BecomeCommand(confined); }); });
  // Landlock's rule for /proc/self lasts only while the kernel remembers that folder.
  const Descriptor remembered(open(Cat("/proc/", command).c_str(), O_PATH | O_CLOEXEC));
  if (const auto status = keeper.Keep(command, tool.limits.timeout, lifeline)) return *status;
  Say(Cat("tool ", Quote(tool.name), " was killed after its timeout of ",
          FormatDuration(tool.limits.timeout.value_or(0s))));
  return kExitTimedOut;
}

}  // namespace proofbox::guard
