#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>

#include "lib/kube/client.h"

namespace proofbox::kube {

struct Event {
  Resource resource;
  ObjectMeta subject;
  bool warning = false;
  std::string reason;
  std::string message;
};

// Writes Events off the caller's path. A repeat raises the count of the first. They are a courtesy, so one
// that cannot be written, or finds the backlog full, is dropped.
class EventRecorder {
 public:
  EventRecorder(const Client& client, std::string component) : client_(client), component_(std::move(component)) {}

  // Safe from any thread.
  void Record(Event event);

  // Writes the backlog, once or until asked to stop. For one thread.
  void Flush();
  // `give_way` is called before each batch, and may block.
  void Run(const std::stop_token& stop, const std::function<void()>& give_way);

 private:
  ApiResult<> Write(const Event& event);

  const Client& client_;
  const std::string component_;
  std::map<std::string, std::pair<ObjectKey, int>> written_;  // the Event and its count, by what it says

  std::mutex mutex_;
  std::condition_variable_any added_;
  std::deque<Event> backlog_;
};

}  // namespace proofbox::kube
