#include "guard/workspace/store_follower.h"

#include "guard/workspace/ask_runner.h"
#include "lib/wire/inbound.h"
#include "lib/wire/workspace.h"

namespace proofbox::guard {

void StoreFollower::Serve(const io::StreamPtr& store) {
  if (const io::StreamPtr earlier = std::exchange(store_, store)) {
    earlier->Write(Cat(wire::workspace::kReplaced, "\n"));
    earlier->Finish();
  }
  store->CancelDeadline();
  store->Write(Cat(wire::kInboundAccepted, "\n"));
  store->ReadUntil("\n", wire::kLongestInboundLine, [this, store](const Result<std::string>& farewell) {
    store->Close();
    if (store != store_) return;
    store_.reset();
    if (!farewell) return;
    wants_files_ = false;
    has_given_up_ = true;
    timer_.Cancel();
    on_change_();
  });
  has_given_up_ = false;
  NoteChange();  // it may be another store
  if (!std::exchange(wants_files_, true)) AwaitCheckpoint(kBetweenCheckpoints);
  on_change_();
}

void StoreFollower::Ask(std::string_view verb) const {
  if (store_) store_->Write(Cat(verb, "\n"));
}

void StoreFollower::AwaitCheckpoint(Duration delay) {
  timer_.Start(delay, [this] {
    AwaitCheckpoint(kBetweenCheckpoints);
    AskUnlessQuiet();
  });
}

// Looking for changes takes a walk over every file, which a pod in which nothing has run is spared. It then says only
// that it is there, so that the store notices a connection that has died.
void StoreFollower::AskUnlessQuiet() {
  if (!is_only_writer_) return Ask(wire::workspace::kCheckpoint);
  AskRunner(loop_, wire::runner::AskActivity(), [this](const auto& answer, const auto& /*runner*/) {
    const auto* activity = answer ? std::get_if<wire::runner::Activity>(&*answer) : nullptr;
    count_when_asked_.reset();
    if (activity != nullptr && !activity->has_processes) count_when_asked_ = activity->processes_ever;
    if (quiet_count_ && quiet_count_ == count_when_asked_) return Ask("");
    quiet_count_.reset();
    Ask(wire::workspace::kCheckpoint);
  });
}

void StoreFollower::OnCheckpointEnded(bool succeeded) {
  const auto count = std::exchange(count_when_asked_, std::nullopt);
  quiet_count_ = succeeded ? count : std::nullopt;
}

}  // namespace proofbox::guard
