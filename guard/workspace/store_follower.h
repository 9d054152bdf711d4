#pragma once

#include "lib/io/stream.h"

namespace proofbox::guard {

// The guard's end of the store's `follow` connection, on which it asks for checkpoints and for its last save. It must
// last as long as the loop runs.
class StoreFollower {
 public:
  // A change waits at most this long for its checkpoint to begin.
  static constexpr Duration kBetweenCheckpoints = 50s;

  // `on_change` follows each change of wants_files(), and each new connection.
  StoreFollower(io::Loop& loop, bool is_only_writer, io::Callback on_change)
      : loop_(loop), is_only_writer_(is_only_writer), on_change_(std::move(on_change)) {}

  void Serve(const io::StreamPtr& store);
  // Whether the store has followed this pod and not given it up, though it may be away for now.
  bool wants_files() const { return wants_files_; }
  bool has_given_up() const { return has_given_up_; }

  void Ask(std::string_view verb) const;
  // Files may have changed in a way that the runner cannot tell.
  void NoteChange() { quiet_count_ = count_when_asked_ = std::nullopt; }
  void OnCheckpointEnded(bool succeeded);

 private:
  void AwaitCheckpoint(Duration delay);
  void AskUnlessQuiet();

  io::Loop& loop_;
  const bool is_only_writer_;  // the runner's container is the only one that has the volumes
  const io::Callback on_change_;
  io::StreamPtr store_;
  bool wants_files_ = false, has_given_up_ = false;
  // The runner's count of processes at the last checkpoint, if none of them ran.
  std::optional<std::int64_t> quiet_count_, count_when_asked_;
  io::Timer timer_{loop_};
};

}  // namespace proofbox::guard
