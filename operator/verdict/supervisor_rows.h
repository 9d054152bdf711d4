#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "lib/base/object_meta.h"
#include "lib/wire/link_messages.h"

namespace proofbox {

// Names one connection to one supervisor.
using LinkId = std::uint64_t;

// A row of a supervisor's table, with its ages turned into the operator's own time.
struct SupervisorRow {
  LinkId link = 0;
  ObjectKey policy;  // the supervisor's, which speaks for no other's pods
  wire::PodRow state;
  Instant tested_at;
  std::optional<Instant> conclusive_at;
  bool open = true;                       // false once its guard or its link has gone. It then has no result.
  std::optional<wire::RowAnswer> answer;  // the last that was sent
};

// The cache of all supervisors' tables, by pod. Safe from any thread.
class SupervisorRows {
 public:
  std::vector<SupervisorRow> Of(const ObjectKey& pod) const;

  void Put(LinkId link, const ObjectKey& policy, wire::PodRow row, Instant now);
  void Confirm(LinkId link, const ObjectKey& pod, const wire::Heartbeat::Entry& entry, Instant now);
  void Close(LinkId link, const ObjectKey& pod, std::uint64_t id);
  void CloseAllOf(LinkId link);

  // These two do nothing if the row has changed since it was read.
  void NoteAnswer(const ObjectKey& pod, const SupervisorRow& read, const wire::RowAnswer& answer);
  void Erase(const ObjectKey& pod, const SupervisorRow& read);

 private:
  SupervisorRow* Find(const ObjectKey& pod, LinkId link, std::uint64_t id);

  mutable std::mutex mutex_;
  std::map<ObjectKey, std::vector<SupervisorRow>> by_pod_;
};

}  // namespace proofbox
