#include "guard/confine/limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include "guard/system/calls.h"
#include "guard/system/child.h"

namespace proofbox::guard {
namespace {

// The kernel counts every process and thread of the user against the limit, and does not say how many there are.
// A refused fork is cheap, so this raises the limit until one works.
std::uint64_t CountTasksOfUser() {
  rlimit original{};
  Checked(getrlimit(RLIMIT_NPROC, &original), "getrlimit");
  rlimit trial = original;
  for (trial.rlim_cur = 2; trial.rlim_cur < original.rlim_cur; ++trial.rlim_cur) {
    Checked(setrlimit(RLIMIT_NPROC, &trial), "setrlimit");
    if (TryToFork() == 0) break;
    constexpr rlim_t kMostTasks = 1 << 22;
    if (trial.rlim_cur > kMostTasks) throw CallError("fork");
  }
  Checked(setrlimit(RLIMIT_NPROC, &original), "setrlimit");
  return trial.rlim_cur - 1;
}

}  // namespace

void Limit(int resource, std::uint64_t most) {
  rlimit limit{};
  Checked(getrlimit(resource, &limit), "getrlimit");
  limit = {std::min(limit.rlim_cur, most), std::min(limit.rlim_max, most)};
  Checked(setrlimit(resource, &limit), "setrlimit");
}

int TryToFork() {
  // It counts against the limit as any process does, and needs no address space, which is dear on gVisor.
  const pid_t child = vfork();  // NOLINT(clang-analyzer-security.insecureAPI.vfork): the child only exits
  if (child == 0) _exit(0);
  if (child < 0) return errno;
  WaitFor(child);
  return 0;
}

void ApplyLimits(const ToolLimits& limits) {
  Limit(RLIMIT_CORE, 0);
  // This process is one of the tool's own.
  if (limits.processes) Limit(RLIMIT_NPROC, CountTasksOfUser() - 1 + *limits.processes);
  if (limits.cpu_seconds) Limit(RLIMIT_CPU, *limits.cpu_seconds);
  if (limits.file_size) Limit(RLIMIT_FSIZE, *limits.file_size);
  if (limits.memory) Limit(RLIMIT_AS, *limits.memory);
}

}  // namespace proofbox::guard
