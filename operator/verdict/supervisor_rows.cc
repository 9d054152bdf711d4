#include "operator/verdict/supervisor_rows.h"

#include "lib/evidence/judgement.h"

namespace proofbox {
namespace {

// A pod has one guard, so more rows than this come only from someone who holds its key.
constexpr std::size_t kMostRowsOfOnePod = 16;

// A supervisor lives in a user's namespace, so its numbers are kept within reason.
Instant TimeOf(std::int64_t age_ms, Instant now) { return now - std::clamp<Duration>(Duration(age_ms), 0ms, 24h); }

void MarkClosed(SupervisorRow& row) {
  row.open = false;
  row.state.result = nullptr;
}

}  // namespace

std::vector<SupervisorRow> SupervisorRows::Of(const ObjectKey& pod) const {
  const std::scoped_lock lock(mutex_);
  const auto found = by_pod_.find(pod);
  return found == by_pod_.end() ? std::vector<SupervisorRow>() : found->second;
}

SupervisorRow* SupervisorRows::Find(const ObjectKey& pod, LinkId link, std::uint64_t id) {
  const auto found = by_pod_.find(pod);
  if (found == by_pod_.end()) return nullptr;
  const auto row = std::ranges::find_if(
      found->second, [&](const SupervisorRow& each) { return each.link == link && each.state.id == id; });
  return row == found->second.end() ? nullptr : &*row;
}

void SupervisorRows::Put(LinkId link, const ObjectKey& policy, wire::PodRow row, Instant now) {
  const ObjectKey pod{policy.ns, row.pod};
  SupervisorRow fresh{.link = link, .policy = policy, .tested_at = TimeOf(row.age_ms, now)};
  if (row.conclusive_age_ms) fresh.conclusive_at = TimeOf(*row.conclusive_age_ms, now);
  row.interval_ms = std::clamp<Duration>(Duration(row.interval_ms), 0ms, 1h).count();
  fresh.state = std::move(row);
  const std::scoped_lock lock(mutex_);
  if (SupervisorRow* earlier = Find(pod, link, fresh.state.id)) {
    if (earlier->state.revision < fresh.state.revision) *earlier = std::move(fresh);
    return;
  }
  std::vector<SupervisorRow>& rows = by_pod_[pod];
  if (rows.size() == kMostRowsOfOnePod) {
    const auto worth = [](const SupervisorRow& each) { return std::pair(!each.state.leaks.empty(), each.tested_at); };
    rows.erase(std::ranges::min_element(rows, {}, worth));
  }
  rows.push_back(std::move(fresh));
}

void SupervisorRows::Confirm(LinkId link, const ObjectKey& pod, const wire::Heartbeat::Entry& entry, Instant now) {
  const std::scoped_lock lock(mutex_);
  SupervisorRow* row = Find(pod, link, entry.id);
  if (row == nullptr || row->state.revision != entry.revision || !row->state.result) return;
  row->tested_at = TimeOf(entry.age_ms, now);
  if (IsConclusive(*row->state.result)) row->conclusive_at = row->tested_at;
}

void SupervisorRows::Close(LinkId link, const ObjectKey& pod, std::uint64_t id) {
  const std::scoped_lock lock(mutex_);
  if (SupervisorRow* row = Find(pod, link, id)) MarkClosed(*row);
}

void SupervisorRows::CloseAllOf(LinkId link) {
  const std::scoped_lock lock(mutex_);
  for (auto& [pod, rows] : by_pod_) {
    for (SupervisorRow& row : rows) {
      if (row.link == link) MarkClosed(row);
    }
  }
}

void SupervisorRows::NoteAnswer(const ObjectKey& pod, const SupervisorRow& read, const wire::RowAnswer& answer) {
  const std::scoped_lock lock(mutex_);
  SupervisorRow* row = Find(pod, read.link, read.state.id);
  if (row != nullptr && row->state.revision == read.state.revision) row->answer = answer;
}

void SupervisorRows::Erase(const ObjectKey& pod, const SupervisorRow& read) {
  const std::scoped_lock lock(mutex_);
  const SupervisorRow* row = Find(pod, read.link, read.state.id);
  if (row == nullptr || row->state.revision != read.state.revision) return;
  std::vector<SupervisorRow>& rows = by_pod_.at(pod);
  rows.erase(rows.begin() + (row - rows.data()));
  if (rows.empty()) by_pod_.erase(pod);
}

}  // namespace proofbox
