#pragma once

#include <deque>

#include "lib/wire/runner_messages.h"

namespace proofbox::guard {

// The latest of what a process wrote while no client was attached, and a count of the rest.
class UnreadOutput {
 public:
  static constexpr std::size_t kLimit = 256 << 10;

  void Add(const wire::runner::Output& output);
  // What the next client is to be sent. It leaves this empty.
  std::vector<wire::runner::Message> Take();

 private:
  std::deque<wire::runner::Output> pieces_;
  std::size_t size_ = 0;
  wire::runner::Dropped dropped_;
};

}  // namespace proofbox::guard
