#pragma once

#include <set>

#include "lib/io/quota.h"
#include "lib/io/stream.h"

namespace proofbox::guard {

// The guard's side of lib/wire/init.h, which holds a one-pass pod's workload. It is open only in this process's memory,
// so a guard that restarts is closed again. It must last as long as the loop runs.
class InitLink {
 public:
  // Once user code runs, these are the workload's word.
  struct Greeting {
    std::optional<std::pair<unsigned, unsigned>> user_and_group;  // of a container that has just started
    std::string image;
  };

  // `on_change` follows each change of is_serving().
  InitLink(std::function<void(const Greeting&)> on_greeting, io::Callback on_change)
      : on_greeting_(std::move(on_greeting)), on_change_(std::move(on_change)) {}

  void Serve(const io::StreamPtr& init);
  // While it is closed, a container that starts is held.
  void SetOpen(bool open);

  // Whether a container has been let go and has not ended, so that a caller of its runner will be answered.
  bool is_serving() const { return !released_.empty(); }
  void WhenWorkloadHasEnded(io::Callback then);

 private:
  void ReleaseIfOpen();
  void Forget(const io::StreamPtr& init);

  const std::function<void(const Greeting&)> on_greeting_;
  const io::Callback on_change_;
  io::Callback on_end_;
  io::Quota connections_;
  std::set<io::StreamPtr> held_, released_;
  bool open_ = false;
};

}  // namespace proofbox::guard
