#include "runner/container.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "guard/system/child.h"
#include "lib/wire/init.h"
#include "runner/process_list.h"

namespace proofbox::guard {
namespace {

constexpr int kMostRounds = 50;

std::vector<ProcessState> RunningProcesses() {
  std::vector<ProcessState> processes = ListProcesses();
  // Proofbox's own first process runs nothing of the user's, and must be able to start another runner.
  std::erase_if(processes, [](const ProcessState& each) {
    return each.is_stopped || each.pid == OwnProcesses::Get().archiver ||
           (each.pid == 1 && each.name == wire::init::kNameOnceReleased);
  });
  std::ranges::sort(processes, {}, &ProcessState::pid);
  return processes;
}

}  // namespace

OwnProcesses& OwnProcesses::Get() {
  static void* const kShared =
      mmap(nullptr, sizeof(OwnProcesses), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (kShared == MAP_FAILED) throw std::bad_alloc();
  return *static_cast<OwnProcesses*>(kShared);
}

// Parents stop first and go on last, or a shell would take its job's stop for the user's doing.
int Container::Freeze() {
  auto running = RunningProcesses();
  for (int round = 0; round < kMostRounds && !running.empty(); ++round) {
    for (const ProcessState& each : running) {
      if (kill(each.pid, SIGSTOP) == 0) stopped_.insert(each.pid);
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
  for (const ProcessState& each : RunningProcesses()) {
    activity.has_commands |= each.pid != 1 && each.parent == 0;
    activity.has_processes = true;
  }
  // IDs are given out in order, so a new one shows how many were used since the last.
  const int probe = Spawn([] { return 0; });
  WaitFor(probe);
  activity.processes_ever = probe - ++OwnProcesses::Get().started;
  return activity;
}

}  // namespace proofbox::guard
