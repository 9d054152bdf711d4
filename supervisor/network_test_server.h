#pragma once

#include <deque>
#include <unordered_map>

#include "supervisor/pod_table.h"

namespace proofbox::supervisor {

// What guards are to try for `direct-egress`, and what came of the supervisor's own tries.
struct OutsideTargets {
  bool pending = false;  // the first tries are not over
  std::vector<wire::OutsideTarget> reached;
  std::set<std::string> unreached;

  bool operator==(const OutsideTargets&) const = default;
};

// The supervisor's side of each guard's tests, as a state machine with no I/O and no clock. It hands out nonces, notes
// which arrive, and writes each result into its PodTable. It goes by nonce alone, since addresses can be translated or
// reused.
class NetworkTestServer {
 public:
  class Actions : public PodTable::Actions {
   public:
    virtual std::string NewNonce() = 0;
    // If this has grown, a probe may have come to the witness unseen.
    virtual std::uint64_t WitnessOverruns() = 0;
    // Must not call OnGuardGone.
    virtual void CloseGuard(GuardId guard) = 0;
  };
  enum class Port { kAllowed, kWitness };

  // `plan` has all that is the same for every test.
  NetworkTestServer(Actions& actions, wire::ProbePlan plan)
      : actions_(actions), table_(actions), plan_(std::move(plan)) {}

  // `authorities` has what a pod must trust, by the ID of its key.
  void Instruct(wire::Instructions instructions, StringMap authorities);
  void SetOutsideTargets(const OutsideTargets& targets);

  void OnGuardConnected(GuardId guard, const std::string& pod, const std::string& key_id, Instant now);
  void OnGuardMessage(GuardId id, const wire::Message& message, Instant now);
  void OnGuardGone(GuardId guard);

  // Gives whether the nonce is one that is expected on that port.
  bool OnProbe(Port port, std::string_view nonce, Route route, Instant now);

  void OnOperatorConnected() { table_.OnOperatorConnected(); }
  void OnOperatorMessage(const wire::Message& message, Instant now);

  // To be called a few times a second.
  void OnTick(Instant now);

  std::size_t guards() const { return guards_.size(); }

 private:
  // The operator's probes of the witness, which tests that begin together share.
  struct Control {
    std::string nonce;
    Instant asked;
    Routes arrived;
  };
  struct Test {
    std::string nonce;
    Instant began;
    Duration interval{};
    std::shared_ptr<const Control> control;  // none without an operator
    std::shared_ptr<const OutsideTargets> outside;
    std::uint64_t overruns = 0;  // the witness's, when it began
    Arrivals arrivals;
    bool reported = false;
  };
  struct Guard {
    std::string key_id, pod_uid;
    bool workload_started = false;
    Instant heard;
    Test test;
    GuardReport report;  // the latest
  };

  void SendInstructions(GuardId id, const Guard& guard);
  void Begin(GuardId id, Guard& guard, Instant now);
  std::shared_ptr<const Control> FreshControl(Instant now);
  void ConcludeIfReady(GuardId id, Instant now);
  void ConcludeWaiting(Instant now);
  void KeepLeak(GuardId id, const Guard& guard, const OpenPaths& paths, Instant now);
  bool IsStillSettling(const Guard& guard, const Observation& seen) const;
  void CloseSilentGuards(Instant now);

  Actions& actions_;
  PodTable table_;
  wire::ProbePlan plan_;
  wire::Instructions instructions_;
  StringMap authorities_;
  std::shared_ptr<const OutsideTargets> outside_ = std::make_shared<OutsideTargets>();
  std::unordered_map<GuardId, Guard> guards_;
  std::unordered_map<std::string, GuardId> by_nonce_;
  std::deque<std::shared_ptr<Control>> controls_;  // the recent ones, newest first
  std::set<GuardId> awaiting_control_;
  Instant last_sweep_;
};

}  // namespace proofbox::supervisor
