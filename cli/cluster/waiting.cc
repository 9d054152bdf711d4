#include "cli/cluster/waiting.h"

#include <csignal>
#include <thread>

#include "lib/api/reasons.h"
#include "lib/base/units.h"

namespace proofbox::cli {
namespace {

constexpr Duration kQuietFor = 1s;

volatile std::sig_atomic_t interruption = 0;

bool IsStuck(const Sandbox& sandbox) {
  const Conditions& conditions = sandbox.status.conditions;
  return IsTrue(conditions, kFinished) || sandbox.mode != OperatingMode::kRunning ||
         HasReason(conditions, kReady, reason::kInvalidSpec) || HasReason(conditions, kReady, reason::kPoolNotFound) ||
         HasReason(conditions, kReady, reason::kExceedsPolicy);
}

}  // namespace

void CatchInterrupts() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { interruption = signal; };
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaction(signal, &action, nullptr);
}

int Interruption() { return interruption; }

std::string StateOf(const Sandbox& sandbox, const char* condition) {
  const Condition* found = FindCondition(sandbox.status.conditions, condition);
  if (found == nullptr) return "the operator has not seen it. If this lasts, run `kubectl sandbox doctor`.";
  return Cat(found->cause->reason, ": ", found->cause->message);
}

Result<Sandbox> WaitFor(const Kubectl& kubectl, const std::string& name, Duration timeout, const Console& console,
                        const std::function<bool(const Sandbox&)>& done) {
  std::string noted;
  for (const Instant start = SteadyTime(); Interruption() == 0;
       std::this_thread::sleep_for(std::min(Since(start) / 4, Duration(1s)))) {
    auto sandbox = kubectl.GetSandbox(name);
    if (!sandbox || done(*sandbox)) return sandbox;
    const std::string state = StateOf(*sandbox, kReady);
    if (Since(start) > timeout)
      return Fail("gave up on Sandbox ", Quote(name), " after ", FormatDuration(timeout), ". ", state);
    if (Since(start) > kQuietFor && std::exchange(noted, state) != state)
      console.Note(Cat("waiting for ", name, ". ", state));
  }
  return Fail("interrupted");
}

Result<Sandbox> WaitUntilReady(const Kubectl& kubectl, const std::string& name, Duration timeout,
                               const Console& console) {
  const auto is_ready = [](const Sandbox& sandbox) {
    return IsTrue(sandbox.status.conditions, kReady) && !sandbox.suspended();
  };
  auto sandbox =
      WaitFor(kubectl, name, timeout, console, [&](const Sandbox& each) { return is_ready(each) || IsStuck(each); });
  if (!sandbox || is_ready(*sandbox)) return sandbox;
  return Fail("Sandbox ", Quote(name), " will not become Ready. ",
              sandbox->mode != OperatingMode::kRunning ? Cat("It is ", Lowercase(NameOf(sandbox->mode)), ".")
                                                       : StateOf(*sandbox, kReady));
}

}  // namespace proofbox::cli
