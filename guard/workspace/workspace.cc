#include "guard/workspace/workspace.h"

#include <unistd.h>

#include <csignal>

#include "guard/system/child.h"
#include "guard/system/spawn_session.h"
#include "guard/workspace/ask_runner.h"
#include "guard/workspace/volumes.h"
#include "lib/io/local_socket.h"
#include "lib/io/splice.h"
#include "lib/wire/inbound.h"
#include "lib/wire/workspace.h"

namespace proofbox::guard {
namespace {

namespace protocol = wire::workspace;

constexpr Duration kWaitForOperator = 10s;

void Answer(io::Stream& caller, const Result<std::string>& outcome) {
  caller.Write(outcome ? Cat(wire::kInboundAccepted, "\n", *outcome, "\n") : outcome.error() + "\n");
  caller.Finish();
}

}  // namespace

bool Workspace::Serve(const io::StreamPtr& caller, const std::string& target) {
  const auto words = Split(target, ' ');
  const std::string_view verb = words.empty() ? "" : words[0];
  const std::uint64_t number = words.size() > 1 ? ParseUnsigned(words[1]).value_or(0) : 0;
  const bool reads_files = verb == protocol::kInspect || verb == protocol::kSave || verb == protocol::kSaveAtExit;
  if (reads_files && (was_released_ ? HasLostVolumesInMemory() : IsWorkspaceEmpty())) {
    // The pod may have lost its volumes, and the operator not know yet. An empty save would replace the last real one.
    Answer(*caller, Fail("its workload has not run on these volumes"));
  } else if (verb == protocol::kFreeze || verb == protocol::kThaw) {
    SetFrozen(caller, verb == protocol::kFreeze, static_cast<std::int64_t>(number));
  } else if (verb == protocol::kStandBy) {
    StandBy(caller);
  } else if (verb == protocol::kInspect) {
    Inspect(caller);
  } else if (verb == protocol::kRestore) {
    TakeTurn(caller);
    RunArchiver(caller, protocol::kRestore, number);
  } else if (verb == protocol::kSave || verb == protocol::kSaveAtExit) {
    TakeTurn(caller);
    const io::Callback save = [this, caller, number] { Save(caller, number); };
    verb == protocol::kSave || exit_ ? save() : void(save_at_exit_ = save);
  } else {
    return false;
  }
  return true;
}

void Workspace::SetFrozen(const io::StreamPtr& caller, bool frozen, std::int64_t sequence) {
  idle_since_.reset();
  is_saved_for_good_ = is_saved_for_good_ && frozen;
  freezer_.FollowRequest(frozen, sequence, [caller](const Result<int>& still_running) {
    Answer(*caller, still_running.map([](int count) { return Cat(count); }));
  });
}

void Workspace::StandBy(const io::StreamPtr& caller) {
  if (const io::StreamPtr earlier = std::exchange(standing_by_, caller).lock()) earlier->Close();
  caller->CancelDeadline();
  caller->Write(Cat(wire::kInboundAccepted, "\n"));
  caller->ReadUntil("\n", wire::kLongestInboundLine, [this, caller](const Result<std::string>& target) {
    standing_by_.reset();
    caller->CloseAfter(kWaitForOperator);
    if (!target || !Serve(caller, *target)) caller->Close();
  });
}

void Workspace::Inspect(const io::StreamPtr& caller) {
  if (exit_ && !caller_) Linger();  // the operator is trying, and the store is not there yet
  AskRunner(loop_, wire::runner::AskActivity(), [this, caller](const auto& answer, const auto& /*runner*/) {
    const auto* activity = answer ? std::get_if<wire::runner::Activity>(&*answer) : nullptr;
    const std::pair now(measure_traffic_(), activity != nullptr ? activity->processes_ever : 0);
    const bool changed = std::exchange(last_activity_, now) != now;
    if (changed || !idle_since_ || activity == nullptr || activity->has_commands) idle_since_ = SteadyTime();
    Answer(*caller, Cat(IsWorkspaceEmpty() ? protocol::kEmpty : protocol::kUsed, " ", Since(*idle_since_).count()));
  });
}

void Workspace::TakeTurn(const io::StreamPtr& caller) {
  linger_.Cancel();
  save_at_exit_ = nullptr;
  if (const io::StreamPtr earlier = std::exchange(caller_, caller)) earlier->Close();
  freezer_.Set(Freezer::Why::kSaving, false);
  caller->CancelDeadline();
  caller->Write(Cat(wire::kInboundAccepted, "\n"));
}

// Files that change while they are read would not fit together.
void Workspace::Save(const io::StreamPtr& caller, std::uint64_t limit) {
  freezer_.Set(Freezer::Why::kSaving, true, [this, caller, limit](const Result<int>& /*as_far_as_it_can*/) {
    if (caller == caller_) RunArchiver(caller, protocol::kSave, limit);
  });
}

void Workspace::RunArchiver(const io::StreamPtr& caller, std::string_view verb, std::uint64_t number) {
  const auto ends = io::OpenSocketPair(loop_);
  const auto archiver = ends.and_then([&](const auto& pair) {
    rlimit descriptors{};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    const int far_end = pair.second.get();
    return SpawnSession({{protocol::kArchiver, std::string(verb), Cat(number)}}, "",
                        {Descriptor(dup(far_end)), Descriptor(dup(far_end)), Descriptor(dup(STDERR_FILENO))},
                        descriptors);
  });
  if (!archiver) {
    caller->Write(Cat("cannot start the archiver: ", archiver.error(), "\n"));
    caller->Finish();
    return EndTurn(caller);
  }
  const bool is_last_save = verb == protocol::kSave && (exit_ || freezer_.Holds(Freezer::Why::kAsked));
  io::Splice(caller, ends->first, [=, this, pid = *archiver](const io::Stream* /*failed*/, const std::string& /*why*/) {
    kill(pid, SIGKILL);
    if (WaitFor(pid) == 0 && is_last_save) is_saved_for_good_ = true;
    EndTurn(caller);
  });
}

void Workspace::EndTurn(const io::StreamPtr& caller) {
  if (caller != caller_) return;
  caller_.reset();
  freezer_.Set(Freezer::Why::kSaving, false);
  if (exit_) Linger();
}

void Workspace::BeforeExit(io::Callback exit) {
  exit_ = std::move(exit);
  if (save_at_exit_) return std::exchange(save_at_exit_, nullptr)();
  if (!caller_) Linger();
}

// The guard does not know whether its Sandbox was deleted, and then no request will come.
void Workspace::Linger() { linger_.Start(is_saved_for_good_ || IsWorkspaceEmpty() ? 0ms : kWaitForOperator, exit_); }

}  // namespace proofbox::guard
