#include "operator/sandbox/assignments.h"

namespace proofbox {
namespace {

// An assignment can have a megabyte, and a channel that falls 16 behind is closed.
constexpr std::size_t kMostUnanswered = 12;

}  // namespace

Assignments::Entry* Assignments::Find(const ObjectKey& policy, const std::string& pod) {
  const auto found = entries_.find({policy.ns, pod});
  return found != entries_.end() && found->second.policy_name == policy.name ? &found->second : nullptr;
}

void Assignments::SendUnsent(LinkId id, Link& link) {
  // A pod's next waits for the answer to its last, so that each answer frees one place.
  for (auto pod = link.unsent.begin(); pod != link.unsent.end() && link.unanswered.size() < kMostUnanswered;) {
    if (!link.unanswered.insert(*pod).second) {
      ++pod;
      continue;
    }
    const Entry* entry = Find(link.policy, *pod);
    link.held[*pod].clear();
    send_(id, entry != nullptr ? entry->assignment : wire::Assignment{*pod});
    pod = link.unsent.erase(pod);
  }
}

AssignmentProgress Assignments::Set(const ObjectKey& policy, const std::string& sandbox, wire::Assignment assignment,
                                    Instant now) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[{policy.ns, assignment.pod}];
  const bool changed = entry.assignment.revision != assignment.revision;
  if (changed) entry = {policy.name, sandbox, std::move(assignment), now, entry.followed};
  const wire::Assignment& latest = entry.assignment;

  AssignmentProgress progress{entry.sent_at};
  for (auto& [id, link] : links_) {
    if (link.policy != policy) continue;
    if (changed) {
      link.unsent.insert(latest.pod);
      SendUnsent(id, link);
    }
    const auto held = link.held.find(latest.pod);
    if (held != link.held.end() && held->second == latest.revision) progress.enforced_by.insert(link.supervisor_uid);
  }
  if (entry.followed.pod_uid != latest.for_guard.pod_uid) return progress;
  progress.command_result = entry.followed.command_result;
  if (entry.followed.revision != latest.for_guard.revision) return progress;
  progress.guard_error = entry.followed.error;
  progress.followed_by_guard = entry.followed.error.empty();
  return progress;
}

void Assignments::Withdraw(const ObjectKey& pod) {
  const std::scoped_lock lock(mutex_);
  entries_.erase(pod);
  for (auto& [id, link] : links_) {
    if (link.policy.ns != pod.ns || !link.held.contains(pod.name)) continue;
    link.unsent.insert(pod.name);
    SendUnsent(id, link);
  }
}

void Assignments::OnLinkOpened(LinkId link, const ObjectKey& policy, const std::string& supervisor_uid) {
  const std::scoped_lock lock(mutex_);
  Link& opened = links_[link] = {policy, supervisor_uid};
  for (auto each = entries_.lower_bound({policy.ns}); each != entries_.end() && each->first.ns == policy.ns; ++each) {
    if (each->second.policy_name == policy.name) opened.unsent.insert(each->first.name);
  }
  SendUnsent(link, opened);
}

void Assignments::OnLinkClosed(LinkId link) {
  const std::scoped_lock lock(mutex_);
  links_.erase(link);
}

void Assignments::OnKept(LinkId link, const std::string& pod) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = links_.find(link); found != links_.end()) found->second.held.try_emplace(pod);
}

std::optional<ObjectKey> Assignments::OnEnforced(LinkId link, const wire::AssignmentEnforced& enforced) {
  const std::scoped_lock lock(mutex_);
  const auto found = links_.find(link);
  if (found == links_.end()) return std::nullopt;
  Link& answering = found->second;
  // It may be about what an earlier link brought. Answers come in order, so the last is right.
  answering.unanswered.erase(enforced.pod);
  answering.held[enforced.pod] = enforced.revision;
  if (enforced.revision.empty()) answering.held.erase(enforced.pod);
  SendUnsent(link, answering);
  const Entry* entry = Find(answering.policy, enforced.pod);
  return entry != nullptr ? std::optional(ObjectKey{answering.policy.ns, entry->sandbox}) : std::nullopt;
}

std::optional<ObjectKey> Assignments::OnFollowed(const ObjectKey& policy, const wire::AssignmentFollowed& followed) {
  const std::scoped_lock lock(mutex_);
  Entry* entry = Find(policy, followed.pod);
  if (entry == nullptr || followed.pod_uid != entry->assignment.for_guard.pod_uid) return std::nullopt;
  // A guard that has moved to another supervisor may be heard through the last one afterwards.
  const wire::AssignmentFollowed before = entry->followed;
  const std::string& wanted = entry->assignment.for_guard.revision;
  const bool confirmed = before.revision == wanted && before.error.empty();
  if ((followed.revision == wanted && !confirmed) || before.pod_uid != followed.pod_uid) entry->followed = followed;
  if (before.pod_uid == followed.pod_uid)
    entry->followed.command_result = before.command_result ? before.command_result : followed.command_result;
  return entry->followed != before ? std::optional(ObjectKey{policy.ns, entry->sandbox}) : std::nullopt;
}

std::vector<ObjectKey> Assignments::SandboxesUnder(const ObjectKey& policy) const {
  const std::scoped_lock lock(mutex_);
  std::vector<ObjectKey> sandboxes;
  for (auto each = entries_.lower_bound({policy.ns}); each != entries_.end() && each->first.ns == policy.ns; ++each) {
    if (each->second.policy_name == policy.name) sandboxes.push_back({policy.ns, each->second.sandbox});
  }
  return sandboxes;
}

}  // namespace proofbox
