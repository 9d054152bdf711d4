#pragma once

#include <optional>
#include <random>

#include "guard/network_test.h"
#include "guard/saved_state.h"
#include "lib/wire/messages.h"

namespace proofbox::guard {

// The guard's side of verification, as a state machine with no I/O and no clock. It tests with a supervisor again and
// again until the operator releases the pod, and from then on once an interval. While no supervisor answers, it goes
// on trying what must not answer. It keeps every leak until it hears that the operator has stored it.
class Verification {
 public:
  // None of these may call back before it returns.
  class Actions {
   public:
    virtual ~Actions() = default;
    virtual void Connect(Duration timeout) = 0;  // messages may be sent at once; a failure is OnDisconnected
    virtual void Disconnect() = 0;
    virtual void Send(const wire::Message& message) = 0;
    virtual void StartProbes(const wire::ProbePlan& plan) = 0;  // their end is OnFindings
    // It may bring the report's checks up to date.
    virtual Result<> Follow(const wire::Instructions& instructions, GuardReport& report) = 0;
    virtual std::vector<CheckResult> RunChecks(const CheckNames& required) = 0;
    // With a supervisor, and with every probe sent. It takes no operator.
    virtual void OnTestCompleted() {}
    virtual void Release() = 0;
    virtual void CutOff(const std::string& why) = 0;
    virtual void Save(const SavedState& state) = 0;
    virtual void ExitWith(const wire::LeakNotice& notice) = 0;
  };

  // `report` has all but what the network test finds, and `saved` is what an earlier guard of this pod left.
  Verification(Actions& actions, GuardReport report, SavedState saved, Instant now);

  void OnMessage(const wire::Message& message, Instant now);
  void OnDisconnected(const std::string& why, Instant now);
  void OnFindings(const NetworkFindings& findings, Instant now);

  // Call OnTime at this time, which any other call may change.
  Instant NextWake() const;
  void OnTime(Instant now);

 private:
  enum class Phase { kResting, kAwaitingPlan, kProbing, kAwaitingDecision };

  void Begin(Instant now);
  void Follow(const wire::Instructions& instructions);
  void RunPlan(const wire::ProbePlan& plan, Instant now);
  void StartProbes(const wire::ProbePlan& plan, Instant now);
  void SendReport(Instant now);
  void Accept(const wire::Decision& decision, Instant now);
  void TestAgainSoon(Instant now);
  void Rest(Instant now);
  void Retry(const std::string& why, Instant now);

  bool WorkloadMayRun() const;
  void CutOff(const std::string& why);
  void KeepLeakOfReport();
  void ExitIfLeakIsUnshown();
  std::optional<Instant> TimeToProbeAlone() const;
  void SaveIfChanged();
  Duration Jittered(Duration pause);

  Actions& actions_;
  GuardReport report_;
  SavedState state_, state_on_disk_;
  const Instant started_;
  std::minstd_rand random_;

  std::optional<wire::Instructions> instructions_;
  std::string instructions_error_;
  Phase phase_ = Phase::kResting;
  Instant phase_ends_, test_began_, probes_began_;
  bool connected_ = false;
  bool probing_ = false;
  std::optional<wire::ProbePlan> next_plan_;  // which came while earlier probes were out
  bool last_probes_leaked_ = false;
  bool cut_off_ = false;
  bool retest_asked_ = false;
  std::string retest_request_;  // a user's, for the next test to answer
  int tests_ = 0, probe_rounds_ = 0;
  std::string last_logged_reason_;
};

}  // namespace proofbox::guard
