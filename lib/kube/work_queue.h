#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>

#include "lib/base/object_meta.h"

namespace proofbox::kube {

// Keys waiting for a worker. A key waits once however often it is added, and is with one worker at a time;
// one that is added meanwhile comes round again. Safe from any thread.
class WorkQueue {
 public:
  void Add(const ObjectKey& key);
  // Urgent keys take every other turn, so that neither they nor the rest wait for all of the others.
  void AddUrgently(const ObjectKey& key);

  // Of several times for one key, the earliest holds.
  void AddAt(const ObjectKey& key, Instant when);

  // The next key that is due at `now`. Give it back with Done.
  std::optional<ObjectKey> TryTake(Instant now);

  // Waits for one, and gives nothing if asked to stop.
  std::optional<ObjectKey> Take(const std::stop_token& stop);

  void Done(const ObjectKey& key);

  // Those that are due and have no worker.
  std::size_t depth();

 private:
  using Due = std::pair<const ObjectKey, Instant>;
  struct ByTime {
    bool operator()(const Due* a, const Due* b) const {
      return a->second != b->second ? a->second < b->second : a->first < b->first;
    }
  };

  void AddLocked(const ObjectKey& key);
  std::optional<ObjectKey> TakeLocked(Instant now);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::uint64_t changes_ = 0;
  std::deque<ObjectKey> ready_;
  std::deque<ObjectKey> urgent_;  // each is wanted, and so is ready unless it is being worked on
  bool urgent_turn_ = true;
  std::set<ObjectKey> wanted_, working_;
  std::map<ObjectKey, Instant> due_at_;
  std::set<const Due*, ByTime> schedule_;  // of due_at_'s entries
};

}  // namespace proofbox::kube
