#pragma once

#include <map>
#include <set>

#include "lib/base/clock.h"
#include "lib/wire/messages.h"

namespace proofbox::supervisor {

// Names one guard's connection, and its row.
using GuardId = std::uint64_t;

// What a supervisor knows of its pods, one row for each guard, and what the operator wants for them. It has no I/O and
// no clock. A row with a leak cuts its pod off, and outlives its guard, until an operator has stored that leak.
class PodTable {
 public:
  // None of these may call back before it returns.
  class Actions {
   public:
    virtual ~Actions() = default;
    virtual bool SendToOperator(const wire::Message& message) = 0;  // false if none is connected
    virtual bool OperatorIsBehind() const = 0;
    virtual void SendToGuard(GuardId guard, const wire::Message& message) = 0;
    virtual void SetCutOff(const std::string& pod, bool cut_off) = 0;
  };

  explicit PodTable(Actions& actions) : actions_(actions) {}

  void Open(GuardId guard, const std::string& pod);
  void Close(GuardId guard);

  // `pod_uid` is the guard's word. Each of these two voids the row's result, which may be from before the leak.
  void KeepLeak(GuardId guard, const std::string& pod_uid, const std::string& id, const OpenPaths& paths, Instant now);
  void AdoptLeaks(GuardId guard, const std::string& pod_uid, const Leaks& leaks, Instant now);

  void SetResult(GuardId guard, Observation result, Duration interval, Instant began, Instant now);
  // For a test that the operator is not to hear of. No release of an earlier result is passed on after it.
  void DropResult(GuardId guard, Instant now);
  // Has the next result judged even if it is as before. A heartbeat gets no answer.
  void WantAnswer(GuardId guard) { rows_.at(guard).wants_answer = true; }

  bool WasReleased(GuardId guard) const { return rows_.at(guard).released; }

  void OnOperatorConnected();
  void Apply(const wire::RowAnswer& answer, Instant now);
  void Apply(const wire::BreachedPods& breached);

  // Sends the rows that had to wait, and a heartbeat. To be called a few times a second.
  void Flush(Instant now);

 private:
  struct Row {
    wire::PodRow state;  // but for its ages
    Instant tested_at;
    std::optional<Instant> conclusive_at;
    bool result_is_conclusive = false;
    bool guard_connected = true;
    bool released = false;
    bool breached = false;  // by the operator's word
    bool wants_answer = false;
  };

  void OnNewLeak(Row& row, const std::string& pod_uid, Instant now);
  void MarkChanged(Row& row);
  void SendRow(Row& row, Instant now);
  void UpdateCutOff(const std::string& pod);

  Actions& actions_;
  std::map<GuardId, Row> rows_;
  std::multimap<std::string, GuardId> by_pod_;
  std::set<GuardId> unsent_, confirmed_;
  std::set<std::string> breached_pods_, cut_off_;
};

}  // namespace proofbox::supervisor
