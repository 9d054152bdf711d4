#pragma once

#include "guard/workspace/freezer.h"
#include "guard/workspace/store_follower.h"

namespace proofbox::guard {

// Serves the requests of lib/wire/workspace.h. The archiver does the saving and restoring, one at a time, and a new
// request ends the last, whose sender may have died. Only a checkpoint gives way, to a save or a restore. It must last
// as long as the loop runs.
class Workspace {
 public:
  // It changes with any traffic.
  using MeasureTraffic = std::function<std::uint64_t()>;

  Workspace(io::Loop& loop, Freezer& freezer, bool is_one_pass, MeasureTraffic measure_traffic)
      : loop_(loop),
        freezer_(freezer),
        measure_traffic_(std::move(measure_traffic)),
        store_(loop, is_one_pass, [this] { OnChangeOfStore(); }) {}

  // Gives false if the target is none of those requests.
  bool Serve(const io::StreamPtr& caller, const std::string& target);

  // A workload has been let run on these volumes, by this guard or by an earlier one.
  void NoteRelease() { was_released_ = true; }

  // The workload has been told to end and has not, so it may use up the grace period.
  void OnTermination() const;
  // The pod is ending, and its volumes with it. Calls back once they have had their chance to be saved.
  void BeforeExit(io::Callback exit);

 private:
  void SetFrozen(const io::StreamPtr& caller, bool frozen, std::int64_t sequence);
  void StandBy(const io::StreamPtr& caller);
  void Inspect(const io::StreamPtr& caller);
  void TakeTurn(const io::StreamPtr& caller);
  void Save(const io::StreamPtr& caller, std::uint64_t limit);
  void RunArchiver(const io::StreamPtr& caller, std::vector<std::string> words);
  void SetSavedForGood(bool is_saved);
  void OnChangeOfStore();
  void EndTurn(const io::StreamPtr& caller);
  void Linger();

  io::Loop& loop_;
  Freezer& freezer_;
  const MeasureTraffic measure_traffic_;
  StoreFollower store_;
  io::StreamPtr caller_;       // whose turn it is
  io::Callback save_at_exit_;  // if that caller waits for the exit
  io::Callback exit_;
  io::Timer linger_{loop_};
  Duration pause_before_asking_{};
  bool is_turn_of_checkpoint_ = false;
  bool was_released_ = false;
  bool is_saved_for_good_ = false;  // nothing has run since, or the pod is ending
  std::pair<std::uint64_t, std::int64_t> last_activity_;
  std::optional<Instant> idle_since_;
  std::weak_ptr<io::Stream> standing_by_;
};

}  // namespace proofbox::guard
