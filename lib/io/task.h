#pragma once

#include <coroutine>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

#include "lib/io/loop.h"

// Coroutines on a Loop's thread, for work that has many steps.
//
// GCC 12 destroys a braced aggregate or a lambda twice if it is made within a `co_await` expression (bug 99576). Give
// it a name first.
namespace proofbox::io {

namespace detail {

template <class T>
struct Returned {
  void return_value(T result) { value = std::move(result); }
  T Take() { return std::move(value.value()); }
  std::optional<T> value;
};

template <>
struct Returned<void> {
  void return_void() {}
  void Take() {}
};

}  // namespace detail

// It starts when it is awaited, and passes on what it throws. Destroying one that waits cancels it, with all that it
// awaits: its locals are destroyed, and no more of it runs.
template <class T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct ResumeCaller : std::suspend_always {
    std::coroutine_handle<> await_suspend(Handle ended) const noexcept { return ended.promise().caller; }
  };

  struct promise_type : detail::Returned<T> {
    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    void unhandled_exception() { thrown = std::current_exception(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    std::exception_ptr thrown;
  };

  Task() = default;
  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Task& operator=(Task&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Task() {
    if (handle_) handle_.destroy();
  }

  // Runs it beside its owner, in place of awaiting it. It must catch what it throws.
  void Start() { handle_.resume(); }

  bool await_ready() const { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) {
    handle_.promise().caller = caller;
    return handle_;
  }
  T await_resume() {
    if (handle_.promise().thrown) std::rethrow_exception(handle_.promise().thrown);
    return handle_.promise().Take();
  }

 private:
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

struct Nothing {};

// What a callback will be given. The coroutine goes on inside that call, so a view that it is given stays valid until
// it next waits. Only the first call counts, and one after the Future has gone does nothing.
template <class T = Nothing>
class Future {
 public:
  auto Setter() const {
    return [weak = std::weak_ptr(state_)](auto&&... given) {
      const std::shared_ptr<State> state = weak.lock();
      if (!state || state->value) return;
      state->value.emplace(std::forward<decltype(given)>(given)...);
      if (state->waiting) state->waiting.resume();
    };
  }

  bool await_ready() const { return state_->value.has_value(); }
  void await_suspend(std::coroutine_handle<> waiting) const { state_->waiting = waiting; }
  T await_resume() const { return std::move(state_->value.value()); }

 private:
  struct State {
    std::optional<T> value;
    std::coroutine_handle<> waiting;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

inline Task<> Sleep(Loop& loop, Duration time) {
  Timer timer(loop);
  const Future<> passed;
  timer.Start(time, passed.Setter());
  co_await passed;
}

}  // namespace proofbox::io
