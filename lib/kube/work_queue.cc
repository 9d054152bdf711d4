#include "lib/kube/work_queue.h"

#include <algorithm>

namespace proofbox::kube {

void WorkQueue::Add(const ObjectKey& key) {
  const std::scoped_lock lock(mutex_);
  AddLocked(key);
}

void WorkQueue::AddUrgently(const ObjectKey& key) {
  const std::scoped_lock lock(mutex_);
  AddLocked(key);
  if (std::ranges::find(urgent_, key) == urgent_.end()) urgent_.push_back(key);
}

void WorkQueue::AddLocked(const ObjectKey& key) {
  if (!wanted_.insert(key).second || working_.contains(key)) return;
  ready_.push_back(key);
  ++changes_;
  changed_.notify_one();
}

void WorkQueue::AddAt(const ObjectKey& key, Instant when) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, added] = due_at_.emplace(key, when);
  if (!added) {
    if (entry->second <= when) return;
    schedule_.erase(&*entry);
    entry->second = when;
  }
  const auto scheduled = schedule_.insert(&*entry).first;
  if (scheduled != schedule_.begin()) return;  // workers wake for an earlier one anyway
  ++changes_;
  changed_.notify_all();
}

std::optional<ObjectKey> WorkQueue::TakeLocked(Instant now) {
  while (!schedule_.empty() && (*schedule_.begin())->second <= now) {
    const ObjectKey due = schedule_.extract(schedule_.begin()).value()->first;
    due_at_.erase(due);
    AddLocked(due);
  }
  if (ready_.empty()) return std::nullopt;
  const auto is_free = [this](const ObjectKey& key) { return !working_.contains(key); };
  const auto urgent = urgent_turn_ ? std::ranges::find_if(urgent_, is_free) : urgent_.end();
  urgent_turn_ = urgent == urgent_.end();
  const auto next = urgent_turn_ ? ready_.begin() : std::ranges::find(ready_, *urgent);
  ObjectKey key = std::move(*next);
  ready_.erase(next);
  std::erase(urgent_, key);
  wanted_.erase(key);
  working_.insert(key);
  return key;
}

std::optional<ObjectKey> WorkQueue::TryTake(Instant now) {
  const std::scoped_lock lock(mutex_);
  return TakeLocked(now);
}

std::optional<ObjectKey> WorkQueue::Take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    if (auto key = TakeLocked(SteadyTime())) return key;
    const Instant wake = schedule_.empty() ? SteadyTime() + 1h : (*schedule_.begin())->second;
    changed_.wait_until(lock, stop, wake, [this, seen = changes_] { return changes_ != seen; });
  }
  return std::nullopt;
}

void WorkQueue::Done(const ObjectKey& key) {
  const std::scoped_lock lock(mutex_);
  working_.erase(key);
  if (wanted_.erase(key) > 0) AddLocked(key);
}

std::size_t WorkQueue::depth() {
  const std::scoped_lock lock(mutex_);
  return ready_.size();
}

}  // namespace proofbox::kube
