// The watches of E2B's service filesystem.Filesystem: as a stream, and for clients that poll.

#include <csignal>
#include <nlohmann/json.hpp>

#include "gateway/http/fields.h"
#include "gateway/limits.h"
#include "gateway/sandbox/rpc.h"

namespace proofbox::gateway {
namespace {

Json EventOf(const Json& change) {
  static const StringMap kTypes = {{"create", "EVENT_TYPE_CREATE"},
                                   {"write", "EVENT_TYPE_WRITE"},
                                   {"remove", "EVENT_TYPE_REMOVE"},
                                   {"rename", "EVENT_TYPE_RENAME"},
                                   {"chmod", "EVENT_TYPE_CHMOD"}};
  const std::string type = ValueOf(kTypes, TextAt(change, "change"));
  if (type.empty()) throw Runner::Nonsense();
  Json event = {{"name", TextAt(change, "name")}, {"type", type}};
  if (change.contains("path")) event["entry"] = EntryOf(change);
  return event;
}

struct Watch {
  Runner runner;
  int pid = 0;
  std::string unread;  // what it has printed since it said that it was watching
};

Task<Watch> StartWatch(const SandboxCall& in, const Json& message, bool detached) {
  Fields request(message);
  protocol::FileCall call{.operation = protocol::FileOperation::kWatch,
                          .path = request.Text("path"),
                          .depth = request.Flag("recursive").value_or(false) ? INT32_MAX : 1,
                          .detached = detached,
                          .with_entries = request.Flag("includeEntry").value_or(false)};
  request.Flag("allowNetworkMounts");  // no kind of mount is ever refused
  request.RefuseOthers();
  Runner runner = co_await in.ConnectToRunner();
  if (call.with_entries) runner.Require("includeEntry");
  call.path = runner.Resolve(call.path);
  const int pid = co_await runner.StartFileCall(call);
  const std::string first = co_await runner.NextOfFileCall();
  constexpr std::string_view kWatching = "{}\n";
  if (!first.starts_with(kWatching)) throw Runner::Nonsense();
  Watch watch{std::move(runner), pid, first.substr(kWatching.size())};
  co_return watch;
}

Task<> WatchFolder(const SandboxCall& in, ConnectStream& stream) {
  const Json message = co_await ReadOnlyMessage(stream);
  Watch watch = co_await StartWatch(in, message, false);
  watch.runner.SetTimeLimit(TimeoutOf(in.call));
  stream.KeepAliveWith(R"({"keepalive":{}})");
  co_await stream.Send(R"({"start":{}})");
  while (watch.unread.size() <= 2 * protocol::kLargestReply) {
    const std::size_t whole = watch.unread.rfind('\n') + 1;
    const Json changes = ParseLines(std::string_view(watch.unread).substr(0, whole));
    watch.unread.erase(0, whole);
    for (const Json& change : changes) {
      std::string event = Cat(R"({"filesystem":)", Dump(EventOf(change)), "}");
      co_await stream.Send(std::move(event));
    }
    const std::string piece = co_await watch.runner.NextOfFileCall();
    if (piece.empty()) co_return;
    watch.unread += piece;
  }
  throw Runner::Nonsense();
}

// The runner keeps the events, so that any replica can give them.
Task<Json> CreateWatcher(const SandboxCall& in, const Json& message) {
  Watch watch = co_await StartWatch(in, message, true);
  watch.runner.Send(protocol::Detach());
  // Events that come before the answer are from before the client knew of its watcher.
  while (!std::holds_alternative<protocol::Done>(co_await watch.runner.Next())) {
  }
  Json reply;
  reply["watcherId"] = Cat(watch.pid);
  co_return reply;
}

int ReadWatcherId(const Json& message) {
  Fields request(message);
  const std::string id = request.RequiredText("watcherId");
  request.RefuseOthers();
  const std::uint64_t pid = ParseUnsigned(id).value_or(0);
  if (pid == 0 || pid > INT32_MAX) throw Refusal(kNotFound, "there is no watcher ", Quote(id));
  return static_cast<int>(pid);
}

Task<std::string> GetWatcherEvents(const SandboxCall& in, const Json& message) {
  const int pid = ReadWatcherId(message);
  Runner runner = co_await in.ConnectToRunner();
  runner.Send(protocol::Collect{pid});
  std::string lines;
  while (true) {
    const protocol::Message next = co_await runner.Next();
    if (std::holds_alternative<protocol::Done>(next)) break;
    if (std::holds_alternative<protocol::Dropped>(next))
      throw Refusal(kWrongState, "events were lost, since nobody asked for them. Ask more often, with a new watcher.");
    const auto* output = std::get_if<protocol::Output>(&next);
    if (output == nullptr || lines.size() > limit::kListing) throw Runner::Nonsense();
    in.call.Hold(output->data.size());
    lines += output->data;
  }
  const std::size_t size = lines.size();
  std::function<std::string()> print = [text = std::move(lines)] {
    Json events = ParseLines(text);
    for (Json& change : events) change = EventOf(change);
    return Cat(R"({"events":)", Dump(events), "}");
  };
  co_return co_await in.call.Compute(size, std::move(print));
}

Task<Json> RemoveWatcher(const SandboxCall& in, const Json& message) {
  const int pid = ReadWatcherId(message);
  Runner runner = co_await in.ConnectToRunner();
  runner.Send(protocol::Signal{pid, SIGKILL});
  co_await runner.Expect<protocol::Done>();
  co_return Json::object();
}

constexpr auto kWatchMethods =
    std::to_array<RpcMethod>({{"/filesystem.Filesystem/WatchDir", nullptr, WatchFolder},
                              {"/filesystem.Filesystem/CreateWatcher", CreateWatcher},
                              {"/filesystem.Filesystem/GetWatcherEvents", nullptr, nullptr, GetWatcherEvents},
                              {"/filesystem.Filesystem/RemoveWatcher", RemoveWatcher}});

}  // namespace

std::span<const RpcMethod> WatchMethods() { return kWatchMethods; }

}  // namespace proofbox::gateway
