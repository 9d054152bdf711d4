#pragma once

#include <map>

#include "lib/io/descriptor_watch.h"
#include "runner/memory_watch.h"

namespace proofbox::guard {

// Kills a process that goes on writing when the container's files are close to its ephemeral-storage limit. The kubelet
// would otherwise evict the pod. It must last as long as the loop runs.
//
// To count the files takes a walk. So it watches the free space of the node's disk, which costs one call, and has the
// archiver count only when that has fallen by enough to matter.
class DiskWatch {
 public:
  // `setting` is the value of wire::spool::kDiskVariable. With an empty one it does nothing.
  DiskWatch(io::Loop& loop, const std::string& setting, MemoryWatch::OnKill on_kill);

 private:
  std::uint64_t room() const { return most_ - std::min(most_, used_); }
  void Look();
  void StartCount();
  // The process that has written most since the last count, unless that is little of `growth`.
  std::optional<ProcessState> FindWriter(std::uint64_t growth) const;
  void OnCounted(std::uint64_t used);

  io::Loop& loop_;
  const MemoryWatch::OnKill on_kill_;
  io::Timer timer_;
  std::vector<std::string> volumes_;
  std::uint64_t most_ = 0, used_ = 0;
  std::map<std::string, std::uint64_t> free_;  // by a folder on each disk, since images may have their own
  std::uint64_t fallen_ = 0;                   // since the last count
  std::map<int, std::uint64_t> written_;       // by each process, up to the last count
  std::optional<io::DescriptorWatch> count_;
  std::uint64_t growth_under_count_ = 0;  // at most
  int held_ = 0;                          // the process that is stopped until the count has ended
  Instant next_count_at_;
};

}  // namespace proofbox::guard
