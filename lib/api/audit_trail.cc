#include "lib/api/audit_trail.h"

#include <map>
#include <set>

namespace proofbox {
namespace {

// Times are compared to the second, which is all that a status has.
std::string SecondOf(std::string_view time) { return std::string(time.substr(0, sizeof "2000-01-01T00:00:00" - 1)); }

std::vector<std::string_view> LinesOf(const std::optional<std::string>& log) {
  return log ? Split(*log, '\n') : std::vector<std::string_view>();
}

bool HasEvent(const std::string& log, std::string_view name) {
  return log.find(Cat(R"("event":")", name, "\"")) != std::string::npos;
}

// The Sandbox, as its object and the supervisors' events know it.
struct Subject {
  std::string uid;
  std::set<std::string> pods, policies;
  std::optional<std::string> since;  // nothing if no pod of it was ever released

  void NoteSince(const std::string& time) { since = std::min(since.value_or(SecondOf(time)), SecondOf(time)); }
};

// Each distinct line that is wanted, oldest first.
std::vector<Json> Find(const std::vector<SupervisorLogs>& supervisors, const auto& wanted) {
  std::set<std::string_view> found;  // each starts with its time
  for (const SupervisorLogs& each : supervisors) {
    for (const auto* log : {&each.previous, &each.current}) {
      for (const std::string_view line : LinesOf(*log)) {
        if (wanted(line)) found.insert(line);
      }
    }
  }
  std::vector<Json> lines;
  for (const std::string_view text : found) {
    if (auto line = ParseJson(text)) lines.push_back(std::move(*line));
  }
  return lines;
}

// A quote in a value is escaped, so nothing from a sandbox can pass for a member.
bool HasMember(std::string_view line, std::string_view key, std::string_view value) {
  return line.find(Cat("\"", key, "\":\"", value, "\"")) != std::string_view::npos;
}

Subject SubjectOf(const std::string& name, const std::optional<Sandbox>& stored,
                  const std::vector<SupervisorLogs>& supervisors) {
  const std::vector<Json> events = Find(supervisors, [&name](std::string_view line) {
    return HasMember(line, "event", "sandbox") && HasMember(line, "sandbox", name);
  });
  Subject subject{stored ? stored->meta.uid : events.empty() ? "" : TextAt(events.back(), "sandboxUID")};
  for (const Json& event : events) {
    if (TextAt(event, "sandboxUID") != subject.uid) continue;
    subject.pods.insert(TextAt(event, "pod"));
    subject.policies.insert(TextAt(event, "policy"));
    subject.NoteSince(TextAt(event, "since"));
  }
  if (!stored) return subject;
  if (!stored->status.pod_name.empty()) subject.pods.insert(stored->status.pod_name);
  const auto released = ParseTime(stored->status.released_at);
  if (const auto time = released ? released : stored->status.ready_at)
    subject.NoteSince(FormatTime(FirstPossibleTraffic(*stored, *time)));
  return subject;
}

// The supervisor pods that the policy has had since then, or nothing if no log goes back so far.
std::optional<std::set<std::string>> ReplicasSince(const std::string& since, const std::string& policy,
                                                   const std::vector<SupervisorLogs>& supervisors) {
  std::optional<std::set<std::string>> pods;
  for (const Json& event : Find(supervisors, [&policy](std::string_view line) {
         return HasMember(line, "event", "replicas") && HasMember(line, "policy", policy);
       })) {
    const std::string second = SecondOf(TextAt(event, "time"));
    if (second < since || (second == since && !pods)) pods.emplace();
    if (!pods) return std::nullopt;
    const std::string listed = TextAt(event, "pods");
    for (const std::string_view pod : Split(listed, ',')) pods->emplace(pod);
  }
  return pods;
}

bool BeginsBefore(const std::string& log, const std::string& since) {
  const std::string first = TextAt(ParseJson(log.substr(0, log.find('\n'))).value_or(Json()), "time");
  return !first.empty() && SecondOf(first) < since;
}

std::optional<std::string> GapIn(const SupervisorLogs& logs, const std::string& since) {
  if (!logs.current) return "cannot be read";
  if (BeginsBefore(*logs.current, since)) return std::nullopt;
  if (!logs.current->empty() && !HasEvent(*logs.current, "start")) return "has been rotated";
  if (logs.restarts == 0) return std::nullopt;
  const bool whole = logs.previous &&
                     (BeginsBefore(*logs.previous, since) || (logs.restarts == 1 && HasEvent(*logs.previous, "start")));
  if (!whole) return "does not reach back past a restart";
  if (!HasEvent(*logs.previous, "stop")) return "was cut off by a crash, and may lack its last second";
  return std::nullopt;
}

std::vector<std::string> GapsOf(const Subject& subject, const std::vector<SupervisorLogs>& supervisors) {
  if (!subject.since) return {};
  const std::string too_short =
      Cat("no supervisor's log goes back to ", *subject.since, "Z, when the Sandbox started.");
  if (subject.policies.empty()) return {too_short};
  std::vector<std::string> gaps;
  for (const std::string& policy : subject.policies) {
    const auto replicas = ReplicasSince(*subject.since, policy, supervisors);
    if (!replicas) return {too_short};
    for (const std::string& pod : *replicas) {
      const auto logs = std::ranges::find(supervisors, pod, &SupervisorLogs::pod);
      const auto gap = logs == supervisors.end() ? "has gone with its pod" : GapIn(*logs, *subject.since);
      if (gap) gaps.push_back(Cat("the log of supervisor ", Quote(pod), " ", *gap, "."));
    }
  }
  return gaps;
}

}  // namespace

Result<AuditTrail> AssembleAudit(const std::string& name, const std::optional<Sandbox>& stored,
                                 const std::vector<SupervisorLogs>& supervisors) {
  const Subject subject = SubjectOf(name, stored, supervisors);
  if (subject.uid.empty())
    return Fail("there is no Sandbox ", Quote(name), ", and the supervisors' logs know of none.");
  // By pod, since a supervisor that starts while the operator is down cannot name the Sandbox.
  AuditTrail trail{Find(supervisors,
                        [&subject](std::string_view line) {
                          return line.find(R"("decision":")") != std::string_view::npos &&
                                 std::ranges::any_of(subject.pods, [line](const std::string& pod) {
                                   return HasMember(line, "pod", pod);
                                 });
                        }),
                   GapsOf(subject, supervisors)};
  std::map<std::string, int> lines_of_id;
  for (const Json& line : trail.lines) ++lines_of_id[TextAt(line, "id")];
  std::erase_if(trail.lines, [&lines_of_id](const Json& line) {
    return TextAt(line, "decision") == "opened" && lines_of_id[TextAt(line, "id")] > 1;
  });
  return trail;
}

}  // namespace proofbox
