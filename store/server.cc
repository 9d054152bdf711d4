#include "store/server.h"

#include <csignal>
#include <list>
#include <thread>

#include "lib/base/log.h"
#include "lib/io/listener.h"
#include "lib/net/shared_key_tls.h"
#include "store/transfers.h"

namespace proofbox::store {
namespace {

constexpr std::size_t kMostJobs = 64;
constexpr std::size_t kLongestRequest = 4096;
// A drain evicts the store together with the sandboxes that it is to save.
constexpr Duration kQuietBeforeExit = 3s;

class Server {
 public:
  Server(io::Loop& loop, Backend& backend, std::string key, std::uint64_t limit)
      : loop_(loop), backend_(backend), key_(std::move(key)), limit_(limit) {}

  void Accept(const io::StreamPtr& caller) {
    caller->CloseAfter(10s);
    const auto on_line = [this, caller](const Result<std::string>& line) {
      const auto request = line.and_then(wire::DecodeStoreRequest);
      request ? Start(caller, *request) : caller->Close();
    };
    net::AcceptWithKey(
        caller, [this](const std::string& /*name*/) { return key_; },
        [caller, on_line](const auto& secured) {
          secured ? caller->ReadUntil("\n", kLongestRequest, on_line) : caller->Close();
        });
  }

  void ExitWhenQuiet() {
    is_ending_ = true;
    if (jobs_.empty()) exit_.Start(kQuietBeforeExit, [] { std::_Exit(0); });
  }

 private:
  struct Job {
    Job(io::Loop& loop, io::StreamPtr stream) : caller(std::move(stream)), heartbeat(loop) {}

    void KeepAlive() {
      heartbeat.Start(wire::kStoreHeartbeat, [this] {
        caller->Write("\n");
        KeepAlive();
      });
    }

    const io::StreamPtr caller;
    io::Timer heartbeat;
    std::jthread thread;
  };

  static void Reply(io::Stream& caller, const wire::StoreReply& reply) {
    caller.Write(wire::EncodeLine(reply));
    caller.Finish();
  }

  void Start(const io::StreamPtr& caller, const wire::StoreRequest& request) {
    if (jobs_.size() == kMostJobs)
      return Reply(*caller, {.error = Cat("the store is busy with ", kMostJobs, " others")});
    exit_.Cancel();
    caller->CancelDeadline();
    caller->Hold(nullptr);
    const auto job = jobs_.emplace(jobs_.end(), loop_, caller);
    job->KeepAlive();
    job->thread = std::jthread([this, job, request](const std::stop_token& stop) {
      const wire::StoreReply reply = Perform(backend_, limit_, request, stop);
      if (request.operation != wire::StoreOperation::kList)
        log::Info(NameOf(request.operation), {{"archive", request.archive}, {"error", reply.error}});
      loop_.Post([this, job, reply] {
        Reply(*job->caller, reply);
        jobs_.erase(job);
        if (is_ending_) ExitWhenQuiet();
      });
    });
    caller->ReadSome([stopper = job->thread.get_stop_source()](const auto& /*end*/) { stopper.request_stop(); });
  }

  io::Loop& loop_;
  Backend& backend_;
  const std::string key_;
  const std::uint64_t limit_;
  std::list<Job> jobs_;
  bool is_ending_ = false;
  io::Timer exit_{loop_};
};

}  // namespace

Result<> Serve(Backend& backend, const std::string& key, std::uint64_t limit) {
  std::signal(SIGPIPE, SIG_IGN);
  if (const auto cleared = backend.ClearUnfinished(); !cleared)
    log::Warning("cannot clear unfinished uploads", {{"error", cleared.error()}});
  io::Loop loop;
  Server server(loop, backend, key, limit);
  const auto listener = io::ListenFairly(loop, {{}, wire::kStorePort}, std::bind_front(&Server::Accept, &server));
  if (!listener) return Fail(listener.error());
  loop.OnTermination([&server] { server.ExitWhenQuiet(); });
  loop.Run();
  return {};
}

}  // namespace proofbox::store
