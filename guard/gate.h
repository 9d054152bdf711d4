#pragma once

#include <string>
#include <vector>

#include "lib/io/quota.h"
#include "lib/io/stream.h"

namespace proofbox::guard {

// Answers the kubelet's startup probe, which holds back every container after the guard. It is open only in
// this process's memory, so a guard that restarts is closed again.
class Gate {
 public:
  // A probe waits up to `longest_wait` for the gate, so that it succeeds the moment the gate opens.
  Gate(io::Loop& loop, const std::string& pod, Duration longest_wait);

  void Serve(const io::StreamPtr& probe);
  void Open();

 private:
  void AnswerWaiting();

  const std::string request_line_;
  const Duration longest_wait_;
  io::Timer timer_;
  std::vector<io::StreamPtr> waiting_;
  io::Quota connections_;
  bool open_ = false;
};

}  // namespace proofbox::guard
