#pragma once

#include <functional>
#include <memory>

#include "lib/base/clock.h"

namespace boost::asio {
class io_context;
}

// A thin layer over Asio that keeps its headers out of the rest of the project. Everything here belongs to
// one Loop's thread, and no callback runs inside the call that registered it.
namespace proofbox::io {

using Callback = std::function<void()>;

// Must outlive everything that is made with it.
class Loop {
 public:
  Loop();
  ~Loop();

  // Runs callbacks until Stop. It can then be run again.
  void Run();

  // These two are safe from any thread.
  void Stop();
  void Post(Callback callback);

  // Calls back on the first SIGTERM or SIGINT.
  void OnTermination(Callback callback);

  boost::asio::io_context& context() { return *context_; }

 private:
  std::unique_ptr<boost::asio::io_context> context_;
};

// The callback never runs after Cancel, another Start, or the timer's end. It may destroy the timer.
class Timer {
 public:
  explicit Timer(Loop& loop);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  void Start(Duration delay, Callback callback);
  void Cancel();

 private:
  struct Wait;
  Loop& loop_;
  std::shared_ptr<Wait> wait_;
};

}  // namespace proofbox::io
