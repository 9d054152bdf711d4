#include "lib/io/loop.h"

#include <csignal>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

namespace proofbox::io {

namespace asio = boost::asio;

Loop::Loop() : context_(std::make_unique<asio::io_context>(1)) {}
Loop::~Loop() = default;

void Loop::Run() {
  const auto keep_running = asio::make_work_guard(*context_);
  context_->run();
  context_->restart();
}

void Loop::Stop() { context_->stop(); }

void Loop::Post(Callback callback) { asio::post(*context_, std::move(callback)); }

void Loop::OnTermination(Callback callback) {
  auto signals = std::make_shared<asio::signal_set>(*context_, SIGTERM, SIGINT);
  signals->async_wait([signals, callback = std::move(callback)](const auto& error, int) {
    if (!error) callback();
  });
}

struct Timer::Wait : asio::steady_timer {
  using asio::steady_timer::basic_waitable_timer;
};

Timer::Timer(Loop& loop) : loop_(loop) {}
Timer::~Timer() = default;

void Timer::Start(Duration delay, Callback callback) {
  wait_ = std::make_shared<Wait>(loop_.context(), delay);
  // Asio still delivers a wait that had expired when it was cancelled.
  wait_->async_wait([current = std::weak_ptr(wait_), callback = std::move(callback)](const auto&) {
    if (!current.expired()) callback();
  });
}

void Timer::Cancel() { wait_.reset(); }

}  // namespace proofbox::io
