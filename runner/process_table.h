#pragma once

#include <deque>
#include <map>

#include "runner/container.h"
#include "runner/disk_watch.h"
#include "runner/process.h"

namespace proofbox::guard {

// The runner's processes, until someone has heard of their end. It reaps every child, and the orphans of each, so a
// program has one. It must last as long as the loop runs.
class ProcessTable {
 public:
  static constexpr std::size_t kMostRunning = 1024;
  static constexpr std::size_t kMostEnded = 64;  // that wait for a client to attach

  ProcessTable(io::Loop& loop, std::string tool);

  // With a body it is a file call, which is never listed, and can be found by its pid only if it is detached.
  Result<ProcessPtr> Start(const wire::runner::Start& start, const Account& user, const std::function<int()>& body = {},
                           bool detached = false);
  // Only the first call in the container's life does anything. It is never listed, so it keeps no Sandbox from being
  // idle.
  void StartInBackground(const std::vector<std::string>& command);
  // One that has ended is found only once.
  Result<ProcessPtr> TakeForAttach(int pid);
  Result<ProcessPtr> FindRunning(int pid) const;
  wire::runner::Processes List() const;
  bool has_tool() const { return launcher_.has_tool(); }
  Container& container() { return container_; }

 private:
  struct Running {
    ProcessPtr process;
    wire::runner::Processes::Entry listing;  // with no command for a file call
    bool can_be_found = false;
  };

  void Reap();
  void ExplainKill(const ProcessState& victim, const std::string& line) const;

  io::Loop& loop_;
  const Launcher launcher_;
  io::DescriptorWatch child_signals_;
  Container container_;
  MemoryWatch memory_watch_;
  DiskWatch disk_watch_;
  std::map<int, Running> running_;
  std::deque<ProcessPtr> ended_;
  ProcessPtr started_once_;  // never forgotten, or it could be started again
};

}  // namespace proofbox::guard
