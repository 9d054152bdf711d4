#include "lib/kube/events.h"

#include <nlohmann/json.hpp>

#include "lib/base/crypto.h"
#include "lib/base/log.h"
#include "lib/kube/pause.h"
#include "lib/kube/resources.h"

namespace proofbox::kube {
namespace {

constexpr std::size_t kLongestBacklog = 1000;
constexpr std::size_t kMostRemembered = 1000;
constexpr std::size_t kLongestMessage = 1024;
constexpr Duration kLinger = 200ms;  // keeps an Event from competing with the writes that it reports

}  // namespace

void EventRecorder::Record(Event event) {
  const std::scoped_lock lock(mutex_);
  if (backlog_.size() < kLongestBacklog) backlog_.push_back(std::move(event));
  added_.notify_one();
}

void EventRecorder::Flush() {
  std::deque<Event> events;
  {
    const std::scoped_lock lock(mutex_);
    events.swap(backlog_);
  }
  for (const Event& event : events) {
    const auto written = Write(event);
    if (written || written.error().namespace_terminating) continue;
    log::Warning("cannot record an event", {{"reason", event.reason}, {"error", written.error().ToString()}});
    if (!written.error().refused()) return;  // the rest would wait as long
  }
}

void EventRecorder::Run(const std::stop_token& stop, const std::function<void()>& give_way) {
  while (true) {
    {
      std::unique_lock lock(mutex_);
      added_.wait(lock, stop, [this] { return !backlog_.empty(); });
    }
    if (!Pause(stop, kLinger)) return;
    give_way();
    Flush();
  }
}

ApiResult<> EventRecorder::Write(const Event& event) {
  if (written_.size() >= kMostRemembered) written_.clear();
  const std::string now = FormatTime(WallTime());
  auto& [key, count] = written_[Digest({event.subject.uid, event.reason, event.message})];
  if (++count > 1) {
    const auto merged = client_.Patch(kEvents, key, {{"count", count}, {"lastTimestamp", now}});
    if (merged) return {};
    if (!merged.error().not_found()) return tl::unexpected(merged.error());
  }
  key = {event.subject.key.ns, Cat(Lowercase(event.resource.kind), ".", RandomHex(10))};
  Json object = NewObject(kEvents, key);
  object.update({{"involvedObject",
                  {{"apiVersion", event.resource.api_version},
                   {"kind", event.resource.kind},
                   {"namespace", event.subject.key.ns},
                   {"name", event.subject.key.name},
                   {"uid", event.subject.uid}}},
                 {"type", event.warning ? "Warning" : "Normal"},
                 {"reason", event.reason},
                 {"message", event.message.substr(0, kLongestMessage)},
                 {"source", {{"component", component_}}},
                 {"firstTimestamp", now},
                 {"lastTimestamp", now},
                 {"count", count}});
  if (const auto created = client_.Create(kEvents, object); !created) return tl::unexpected(created.error());
  return {};
}

}  // namespace proofbox::kube
