#include "guard/runner/container.h"

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <map>
#include <thread>

#include "guard/system/child.h"
#include "lib/base/system.h"

namespace proofbox::guard {
namespace {

constexpr int kMostRounds = 50;

// The parent of each process that is neither stopped nor dead, but for the runner.
std::map<int, std::uint64_t> RunningProcesses() {
  std::map<int, std::uint64_t> parents;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const int pid = static_cast<int>(ParseUnsigned(entry.path().filename().string()).value_or(0));
    const std::string stat = pid == 0 || pid == getpid() ? "" : ReadFile(entry.path() / "stat").value_or("");
    // After the name, which may hold anything, come the state and the parent.
    const auto fields = Split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    if (fields.size() > 2 && fields[1].find_first_of("TtZX") == std::string_view::npos)
      parents[pid] = ParseUnsigned(fields[2]).value_or(0);
  }
  return parents;
}

}  // namespace

// Parents stop first and go on last, or a shell would take its job's stop for the user's doing.
int Container::Freeze() {
  auto running = RunningProcesses();
  for (int round = 0; round < kMostRounds && !running.empty(); ++round) {
    for (const auto& [pid, parent] : running) {
      if (kill(pid, SIGSTOP) == 0) stopped_.insert(pid);
    }
    std::this_thread::sleep_for(2ms);
    running = RunningProcesses();
  }
  return static_cast<int>(running.size());
}

void Container::Thaw() {
  for (auto pid = stopped_.rbegin(); pid != stopped_.rend(); ++pid) kill(*pid, SIGCONT);
  stopped_.clear();
}

wire::runner::Activity Container::Measure() {
  wire::runner::Activity activity;
  // The parent of a process from `kubectl exec` is outside the container.
  for (const auto& [pid, parent] : RunningProcesses()) activity.has_commands |= pid != 1 && parent == 0;
  // IDs are given out in order, so a new one shows how many were used since the last.
  const int probe = Spawn([] { return 0; });
  WaitFor(probe);
  activity.processes_ever = probe - ++probes_;
  return activity;
}

}  // namespace proofbox::guard
