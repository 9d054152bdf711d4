#pragma once

#include <functional>
#include <mutex>

#include "lib/base/object_meta.h"
#include "lib/wire/assignment.h"
#include "operator/verdict/supervisor_rows.h"

namespace proofbox {

// How far a pod's latest assignment has come.
struct AssignmentProgress {
  Instant sent_at;
  std::set<std::string> enforced_by;  // supervisor pods, by UID
  bool followed_by_guard = false;
  std::string guard_error;
  std::optional<wire::CommandResult> command_result;
};

// The assignment that each pod should have, and what each connected supervisor has confirmed. It sends whatever
// differs. A new connection has confirmed nothing, so it gets them all. Safe from any thread.
class Assignments {
 public:
  // It must not call back.
  using Send = std::function<void(LinkId link, const wire::Assignment& assignment)>;
  explicit Assignments(Send send) : send_(std::move(send)) {}

  AssignmentProgress Set(const ObjectKey& policy, const std::string& sandbox, wire::Assignment assignment, Instant now);
  // From every supervisor that has one for this pod.
  void Withdraw(const ObjectKey& pod);

  void OnLinkOpened(LinkId link, const ObjectKey& policy, const std::string& supervisor_uid);
  void OnLinkClosed(LinkId link);
  void OnKept(LinkId link, const std::string& pod);
  // These give the Sandbox whose progress has changed, if any.
  std::optional<ObjectKey> OnEnforced(LinkId link, const wire::AssignmentEnforced& enforced);
  std::optional<ObjectKey> OnFollowed(const ObjectKey& policy, const wire::AssignmentFollowed& followed);

  // The Sandboxes of a policy that have one.
  std::vector<ObjectKey> SandboxesUnder(const ObjectKey& policy) const;

 private:
  struct Entry {
    std::string policy_name, sandbox;
    wire::Assignment assignment;
    Instant sent_at;
    wire::AssignmentFollowed followed;
  };
  // Each of its sets and maps is of pods' names.
  struct Link {
    ObjectKey policy;
    std::string supervisor_uid;
    std::map<std::string, std::string> held;  // with the revision, which is empty if it is not known
    std::set<std::string> unsent, unanswered;
  };

  Entry* Find(const ObjectKey& policy, const std::string& pod);
  void SendUnsent(LinkId id, Link& link);

  const Send send_;
  mutable std::mutex mutex_;
  std::map<ObjectKey, Entry> entries_;  // by pod
  std::map<LinkId, Link> links_;
};

}  // namespace proofbox
