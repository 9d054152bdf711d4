#pragma once

#include <functional>
#include <memory>

#include "gateway/http/queues.h"

namespace proofbox::gateway {

// Threads for work that blocks or takes long, of which no party gets them all. It must last as long as the loop runs.
class Workers {
 public:
  // kBelowLoop is for work that needs the processor, which the loop's thread must get first.
  enum class Priority { kAsLoop, kBelowLoop };
  Workers(io::Loop& loop, std::size_t threads, std::size_t threads_of_party, Priority priority);
  ~Workers();

  // Work that has begun goes on if its task is cancelled, so it must own what it uses. What it throws is passed on.
  template <class T>
  io::Task<T> Run(std::string party, std::function<T()> work) {
    const auto result = std::make_shared<std::optional<T>>();
    io::Callback keep_result = [work = std::move(work), result] { *result = work(); };
    co_await RunAndWait(std::move(party), std::move(keep_result));
    co_return std::move(result->value());
  }

 private:
  struct Pool;

  io::Task<> RunAndWait(std::string party, io::Callback work);

  io::Loop& loop_;
  const Priority priority_;
  Slots slots_;
  std::unique_ptr<Pool> pool_;
};

}  // namespace proofbox::gateway
