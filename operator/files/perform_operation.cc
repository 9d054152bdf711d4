#include "operator/files/perform_operation.h"

#include "lib/wire/workspace.h"

namespace proofbox {
namespace {

namespace protocol = wire::workspace;
using Kind = PodOperation::Kind;

class Performer {
 public:
  Performer(StoreClient& store, const OperationJob& job, const std::stop_token& stop)
      : store_(store), job_(job), stop_(stop) {}

  OperationResult Run() && {
    const Result<> done = Perform();
    if (!done) outcome_.error = done.error();
    if (!done && operation_.thaw_on_failure) std::ignore = SetFrozen(false);
    return std::move(outcome_);
  }

 private:
  Result<> Perform() {
    if (operation_.kind == Kind::kFreeze || operation_.kind == Kind::kThaw)
      return SetFrozen(operation_.kind == Kind::kFreeze);
    if (operation_.kind == Kind::kMeasureIdleness) return Inspect().map([](bool /*is_empty*/) {});
    if (operation_.is_save()) return Save();
    const SavedWorkspace& saved = operation_.to_restore;
    const wire::StoreRequest request{wire::StoreOperation::kRestore, saved.archive, job_.guard, saved.checksum,
                                     static_cast<std::uint64_t>(saved.bytes)};
    return store_.Call(request, stop_).map([](const wire::StoreReply& /*empty*/) {});
  }

  Result<std::string> AskGuard(const std::string& target) const {
    wire::BlockingLink guard(stop_, 10s);
    return guard.ConnectToGuard(job_.guard, target).and_then([&guard] {
      return guard.ReadLine(protocol::kLongestLine);
    });
  }

  Result<> SetFrozen(bool frozen) {
    return AskGuard(Cat(frozen ? protocol::kFreeze : protocol::kThaw, " ", operation_.sequence))
        .map([this](const std::string& count) { outcome_.still_running = ParseUnsigned(count).value_or(0); });
  }

  // Gives whether the workspace is empty.
  Result<bool> Inspect() {
    return AskGuard(std::string(protocol::kInspect)).map([this](const std::string& line) {
      outcome_.idle = Duration(ParseUnsigned(line.substr(line.find(' ') + 1)).value_or(0));
      return line.starts_with(protocol::kEmpty);
    });
  }

  // A workload that has no runner, or resists, is saved as it runs.
  void FreezeIfAsked() {
    outcome_.was_frozen = operation_.kind == Kind::kFreezeAndSave && SetFrozen(true) && outcome_.still_running == 0;
  }

  Result<> Save() {
    outcome_.saved.saved_at = std::chrono::floor<std::chrono::seconds>(WallTime());
    // The store comes first, so that a Sandbox is not frozen again and again for a save that cannot be made.
    const auto link = store_.Connect(stop_);
    if (!link) {
      outcome_.store_is_down = true;
      if (operation_.kind == Kind::kSaveAtExit || Inspect() != true) return Fail(link.error());
      FreezeIfAsked();
      return Inspect() == true ? Result<>() : Fail(link.error());
    }
    FreezeIfAsked();
    const auto verb =
        operation_.kind == Kind::kSaveAtExit ? wire::StoreOperation::kSaveAtExit : wire::StoreOperation::kSave;
    return AskStore(**link, {verb, job_.new_archive, job_.guard}).map([this](const wire::StoreReply& reply) {
      outcome_.saved.archive = job_.new_archive;
      outcome_.saved.checksum = reply.checksum;
      outcome_.saved.bytes = static_cast<std::int64_t>(reply.bytes);
    });
  }

  StoreClient& store_;
  const OperationJob& job_;
  const PodOperation& operation_ = job_.operation;
  const std::stop_token& stop_;
  OperationResult outcome_{operation_};
};

}  // namespace

OperationResult PerformOperation(StoreClient& store, const OperationJob& job, const std::stop_token& stop) {
  return Performer(store, job, stop).Run();
}

}  // namespace proofbox
