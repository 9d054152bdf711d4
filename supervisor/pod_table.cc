#include "supervisor/pod_table.h"

#include "lib/base/log.h"
#include "lib/evidence/judgement.h"

namespace proofbox::supervisor {
namespace {

std::int64_t AgeOf(Instant then, Instant now) { return std::chrono::floor<Duration>(now - then).count(); }

}  // namespace

void PodTable::Open(GuardId guard, const std::string& pod) {
  rows_[guard].state = {.id = guard, .pod = pod};
  by_pod_.emplace(pod, guard);
}

void PodTable::Close(GuardId guard) {
  Row& row = rows_.at(guard);
  row.guard_connected = false;
  if (!row.state.leaks.empty()) return;
  const std::string pod = row.state.pod;
  if (row.state.revision > 0) actions_.SendToOperator(wire::RowClosed{guard, pod});
  auto listed = by_pod_.lower_bound(pod);
  while (listed->second != guard) ++listed;
  by_pod_.erase(listed);
  rows_.erase(guard);
  unsent_.erase(guard);
  confirmed_.erase(guard);
  UpdateCutOff(pod);
}

void PodTable::KeepLeak(GuardId guard, const std::string& pod_uid, const std::string& id, const OpenPaths& paths,
                        Instant now) {
  Row& row = rows_.at(guard);
  if (!proofbox::KeepLeak(row.state.leaks, id, paths)) return;
  OnNewLeak(row, pod_uid, now);
  actions_.SendToGuard(guard, wire::CutOff{"a probe from this sandbox got past its NetworkPolicy", row.state.leaks});
}

void PodTable::AdoptLeaks(GuardId guard, const std::string& pod_uid, const Leaks& leaks, Instant now) {
  Row& row = rows_.at(guard);
  if (proofbox::AdoptLeaks(row.state.leaks, leaks)) OnNewLeak(row, pod_uid, now);
}

// The row goes with the test's result, which says more, or else with the next flush.
void PodTable::OnNewLeak(Row& row, const std::string& pod_uid, Instant now) {
  row.state.pod_uid = pod_uid;
  row.state.result = nullptr;
  row.tested_at = now;
  MarkChanged(row);
  UpdateCutOff(row.state.pod);
}

void PodTable::SetResult(GuardId guard, Observation result, Duration interval, Instant began, Instant now) {
  Row& row = rows_.at(guard);
  row.tested_at = began;
  const bool same_result = row.state.result && *row.state.result == result;
  if (!same_result) row.result_is_conclusive = IsConclusive(result);
  if (row.result_is_conclusive) row.conclusive_at = began;
  // A guard that is held waits for an answer to each test.
  const bool wants_answer = std::exchange(row.wants_answer, false) || !result.report.released;
  if (!wants_answer && same_result && row.state.interval_ms == interval.count()) {
    confirmed_.insert(guard);
    return;
  }
  row.state.pod_uid = result.report.pod_uid;
  row.state.result = std::make_shared<const Observation>(std::move(result));
  row.state.interval_ms = interval.count();
  MarkChanged(row);
  if (row.state.IsUrgent() || !actions_.OperatorIsBehind()) SendRow(row, now);
}

void PodTable::DropResult(GuardId guard, Instant now) {
  Row& row = rows_.at(guard);
  if (!std::exchange(row.state.result, nullptr)) return;
  row.tested_at = now;
  MarkChanged(row);
}

void PodTable::MarkChanged(Row& row) {
  ++row.state.revision;
  unsent_.insert(row.state.id);
}

void PodTable::SendRow(Row& row, Instant now) {
  row.state.age_ms = AgeOf(row.tested_at, now);
  if (row.conclusive_at) row.state.conclusive_age_ms = AgeOf(*row.conclusive_at, now);
  unsent_.erase(row.state.id);  // with no operator, the next one gets every row anyway
  confirmed_.erase(row.state.id);
  if (actions_.SendToOperator(row.state) || !row.state.result || row.state.result->report.released) return;
  actions_.SendToGuard(row.state.id, wire::Decision{.why = "the operator is not connected to the supervisor"});
}

void PodTable::OnOperatorConnected() {
  for (const auto& [id, row] : rows_) {
    if (row.state.revision > 0) unsent_.insert(id);
  }
}

void PodTable::Flush(Instant now) {
  for (const GuardId id : std::vector(unsent_.begin(), unsent_.end())) {
    if (Row& row = rows_.at(id); row.state.IsUrgent() || !actions_.OperatorIsBehind()) SendRow(row, now);
  }
  wire::Heartbeat heartbeat;
  for (const GuardId id : std::exchange(confirmed_, {})) {
    const Row& row = rows_.at(id);
    if (!unsent_.contains(id))
      heartbeat.rows.push_back({id, row.state.revision, row.state.pod, AgeOf(row.tested_at, now)});
  }
  if (!heartbeat.rows.empty()) actions_.SendToOperator(heartbeat);
}

void PodTable::Apply(const wire::RowAnswer& answer, Instant now) {
  const auto found = rows_.find(answer.id);
  if (found == rows_.end()) return;
  Row& row = found->second;
  const bool current = answer.revision == row.state.revision;
  const bool release = current && answer.state == wire::DesiredState::kRelease && row.state.leaks.empty();
  if (answer.state == wire::DesiredState::kCutOff && !std::exchange(row.breached, true))
    actions_.SendToGuard(answer.id, wire::CutOff{answer.why});
  if (release) {
    row.released = true;
    row.breached = false;
  }
  const bool stored = ForgetLeaks(row.state.leaks, answer.stored_leaks);
  if (current || stored) actions_.SendToGuard(answer.id, wire::Decision{release, answer.why, answer.stored_leaks});
  if (answer.test_again) actions_.SendToGuard(answer.id, wire::Retest{});
  if (!answer.retest_request.empty()) actions_.SendToGuard(answer.id, wire::Retest{answer.retest_request});
  UpdateCutOff(row.state.pod);
  if (!stored) return;
  MarkChanged(row);
  SendRow(row, now);
  if (!row.guard_connected) Close(answer.id);
}

void PodTable::Apply(const wire::BreachedPods& breached) {
  for (const std::string& pod : std::exchange(breached_pods_, breached.pods)) UpdateCutOff(pod);
  for (const std::string& pod : breached_pods_) UpdateCutOff(pod);
}

void PodTable::UpdateCutOff(const std::string& pod) {
  bool wanted = breached_pods_.contains(pod);
  for (auto [entry, end] = by_pod_.equal_range(pod); entry != end; ++entry) {
    const Row& row = rows_.at(entry->second);
    wanted = wanted || row.breached || !row.state.leaks.empty();
  }
  if (wanted ? !cut_off_.insert(pod).second : cut_off_.erase(pod) == 0) return;
  if (wanted) log::Warning("cut off a pod", {{"pod", pod}});
  actions_.SetCutOff(pod, wanted);
}

}  // namespace proofbox::supervisor
