#pragma once

#include <functional>
#include <memory>

#include "lib/io/task.h"

namespace proofbox::gateway {

// Threads for work that blocks. It must last as long as the loop runs.
class Workers {
 public:
  Workers(io::Loop& loop, std::size_t threads, std::size_t most_waiting);
  ~Workers();

  // The work goes on if its task is cancelled, so it must own what it uses. Throws a Refusal if too much is waiting.
  template <class T>
  io::Task<T> Run(std::function<T()> work) {
    const auto result = std::make_shared<std::optional<T>>();
    const io::Future<> done;
    Post([work = std::move(work), result] { *result = work(); }, done.Setter());
    co_await done;
    co_return std::move(result->value());
  }

 private:
  struct Pool;

  void Post(io::Callback work, io::Callback then_on_loop);

  io::Loop& loop_;
  const std::size_t most_waiting_;
  std::size_t waiting_ = 0;
  std::unique_ptr<Pool> pool_;
};

}  // namespace proofbox::gateway
