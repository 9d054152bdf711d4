#include "store/follower.h"

#include <algorithm>

#include "lib/base/log.h"
#include "lib/wire/inbound.h"
#include "lib/wire/workspace.h"

namespace proofbox::store {
namespace {

constexpr std::size_t kMostCheckpoints = 16, kMostCheckpointsOfNamespace = 8, kMostLastSaves = 32;
constexpr Duration kLongestQuietOfGuard = 2min;  // it says something each time that a checkpoint would be due
constexpr Duration kShortestPause = 250ms, kLongestPause = 10s, kPauseAfterFailure = 5s;
constexpr Duration kTimeToAskForLastSave = 15s;  // which a busy kubelet may take to end a pod that was deleted by force
constexpr int kFailuresToReport = 2;

}  // namespace

struct Follower::Pod {
  explicit Pod(io::Loop& loop) : reconnect(loop), retry(loop), patience(loop) {}

  std::string ns() const { return told.prefix.substr(0, told.prefix.find('.')); }
  bool is_working() const { return job.joinable(); }

  wire::PodOfStore told;
  io::StreamPtr guard;
  int attempt = 0;  // to connect. An earlier one's callbacks do nothing.
  Duration pause = kShortestPause;
  bool is_let_go = false;
  bool is_due = false, is_ending = false, saves_at_exit = false;
  std::jthread job;
  int failures = 0;
  std::string error;
  io::Timer reconnect, retry, patience;
  std::vector<io::Callback> on_end;
};

wire::StoreReply Follower::Follow(const wire::StoreRequest& request) {
  if (!request.version.empty()) {
    version_ = request.version;
    std::map<std::string, PodPtr> former = std::exchange(pods_, {});
    for (const wire::PodOfStore& told : request.followed) {
      auto known = former.extract(told.prefix);
      Update(pods_[told.prefix] = known ? known.mapped() : std::make_shared<Pod>(loop_), told);
    }
    for (const auto& [prefix, pod] : former) Drop(pod);
  }
  wire::StoreReply reply{.version = version_};
  for (const auto& [prefix, pod] : pods_) {
    if (pod->failures >= kFailuresToReport) reply.failures[prefix] = pod->error;
  }
  return reply;
}

void Follower::Update(const PodPtr& pod, const wire::PodOfStore& told) {
  if (told.guard.ip.empty() && !pod->told.prefix.empty()) return;  // its guard may still be there
  const wire::PodOfStore before = std::exchange(pod->told, told);
  if (told.guard != before.guard) Connect(pod);
  if (told.is_leaving && !before.is_leaving) Want(pod, false);
}

void Follower::Drop(const PodPtr& pod) {
  pod->is_let_go = true;
  ++pod->attempt;
  for (io::Timer* timer : {&pod->reconnect, &pod->retry, &pod->patience}) timer->Cancel();
  pod->job.request_stop();
  if (const io::StreamPtr guard = std::exchange(pod->guard, nullptr)) {
    guard->Write("\n");
    guard->Finish();
  }
  for (const io::Callback& then : std::exchange(pod->on_end, {})) then();
}

// The operator has turned to another store. No guard is told that its files are not wanted, and saves run to their end.
void Follower::StepAside() {
  version_.clear();
  for (const auto& [prefix, pod] : std::exchange(pods_, {})) {
    if (const io::StreamPtr guard = std::exchange(pod->guard, nullptr)) guard->Close();
    pod->is_let_go = true;
    if (!pod->is_working() || !pod->saves_at_exit) Drop(pod);
  }
}

void Follower::Connect(const PodPtr& pod) {
  const auto address = IpAddress::Parse(pod->told.guard.ip);
  const int attempt = ++pod->attempt;
  pod->reconnect.Cancel();
  if (const io::StreamPtr earlier = std::exchange(pod->guard, nullptr)) earlier->Close();
  if (!address || pod->is_let_go) return;
  io::Dial(loop_, {*address, wire::kInboundPort}, wire::kTimeToDialGuard,
           [=, this](const Result<io::StreamPtr>& guard) {
             if (pod->attempt != attempt) return;
             if (!guard) return OnDisconnect(pod);
             (*guard)->CloseAfter(kLongestPause);
             const auto on_answer = [=, this, stream = *guard](const Result<>& accepted) {
               if (pod->attempt != attempt) return stream->Close();
               if (!accepted) return OnDisconnect(pod);
               pod->pause = kShortestPause;
               pod->is_ending = false;  // one that is says so again
               Listen(pod, pod->guard = stream);
             };
             wire::AskGuardFor(*guard, pod->told.guard.key, std::string(wire::workspace::kFollow), on_answer);
           });
}

void Follower::Listen(const PodPtr& pod, const io::StreamPtr& guard) {
  guard->CloseAfter(kLongestQuietOfGuard);
  guard->ReadUntil("\n", wire::kLongestInboundLine, [this, pod, guard](const Result<std::string>& wish) {
    if (pod->guard != guard) return;
    if (!wish) return OnDisconnect(pod);
    if (*wish == wire::workspace::kReplaced) return StepAside();
    if (!wish->empty()) Want(pod, *wish == wire::workspace::kSaveAtExit);
    Listen(pod, guard);
  });
}

void Follower::OnDisconnect(const PodPtr& pod) {
  if (const io::StreamPtr earlier = std::exchange(pod->guard, nullptr)) earlier->Close();
  pod->is_due = pod->is_due && !pod->is_ending;
  if (!pod->on_end.empty()) return Drop(pod);
  pod->reconnect.Start(pod->pause, [this, pod] { Connect(pod); });
  pod->pause = std::min(2 * pod->pause, kLongestPause);
}

void Follower::Want(const PodPtr& pod, bool at_exit) {
  if (pod->is_working() && pod->saves_at_exit) return;
  pod->is_ending = pod->is_ending || at_exit;
  if (!std::exchange(pod->is_due, true)) waiting_.push_back(pod);
  StartJobs();
}

void Follower::StartJobs() {
  std::erase_if(waiting_, [this](const PodPtr& pod) {
    if (!pod->is_due || pod->is_let_go) return true;
    const bool has_room = pod->is_ending ? last_saves_ < kMostLastSaves
                                         : checkpoints_.size() < kMostCheckpoints &&
                                               checkpoints_.count(pod->ns()) < kMostCheckpointsOfNamespace;
    if (!has_room || pod->is_working()) return false;
    pod->is_due = false;
    pod->retry.Cancel();
    pod->saves_at_exit = pod->is_ending;
    pod->saves_at_exit ? void(++last_saves_) : void(checkpoints_.insert(pod->ns()));
    wire::PodOfStore asked = pod->told;
    asked.files.saved_at = WallTime();
    pod->job = std::jthread([this, pod, asked, at_exit = pod->saves_at_exit](const std::stop_token& stop) {
      loop_.Post([this, pod, reply = store_.SaveForGuard(asked, at_exit, stop)] { OnJobEnded(pod, reply); });
    });
    return true;
  });
}

void Follower::OnJobEnded(const PodPtr& pod, const wire::StoreReply& reply) {
  const bool was_stopped = pod->job.get_stop_token().stop_requested();
  pod->job.join();
  pod->saves_at_exit ? void(--last_saves_) : void(checkpoints_.erase(checkpoints_.find(pod->ns())));
  if (pod->saves_at_exit) log::Info("last save", {{"pod", pod->told.prefix}, {"error", reply.error}});
  pod->error = reply.is_stale ? "the changes to its container's image could not be packed, and its guard's log says why"
                              : reply.error;
  if (!was_stopped && !pod->saves_at_exit && pod->guard) pod->failures = pod->error.empty() ? 0 : pod->failures + 1;
  // The guard asks again for a last save, and at the next checkpoint's time.
  if (!reply.error.empty() && !pod->saves_at_exit && !pod->is_let_go && pod->guard && pod->failures < kFailuresToReport)
    pod->retry.Start(kPauseAfterFailure, [this, pod] { Want(pod, false); });
  if (!pod->on_end.empty() && (pod->saves_at_exit || (!reply.error.empty() && !pod->is_due))) Drop(pod);
  if (!pod->on_end.empty()) {
    pod->patience.Start(kTimeToAskForLastSave, [this, pod] {
      if (!pod->is_ending) Drop(pod);
    });
  }
  StartJobs();
}

void Follower::InterruptCheckpoint(const std::string& prefix) {
  const auto found = pods_.find(prefix);
  if (found != pods_.end() && !found->second->saves_at_exit) found->second->job.request_stop();
}

void Follower::LetGo(const std::string& prefix, const io::Callback& then) {
  const auto found = pods_.find(prefix);
  if (found == pods_.end()) return then();
  const PodPtr pod = found->second;
  pod->on_end.push_back(then);
  // A checkpoint also shows whether the pod is still there.
  pod->guard ? Want(pod, false) : Drop(pod);
}

bool Follower::IsNeeded() const {
  return last_saves_ > 0 || std::ranges::any_of(pods_, [](const auto& each) {
           return each.second->told.is_leaving && each.second->guard;
         });
}

}  // namespace proofbox::store
