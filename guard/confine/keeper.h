#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "lib/base/clock.h"
#include "lib/base/system.h"

namespace proofbox::guard {

// Makes this process the heir of every orphan below it, so that none of a command's processes outlives the
// command. Make it before the command, in a process that has no other child. It blocks every signal. Throws.
class Keeper {
 public:
  Keeper();

  // Passes signals on to the command's process group until the command ends, time runs out, or the `lifeline`
  // closes. Then kills every descendant. Gives the command's exit status, or nothing if time ran out.
  std::optional<int> Keep(pid_t command, std::optional<Duration> timeout, const Descriptor& lifeline) const;

 private:
  Descriptor signals_;
};

// Those that a user or a terminal sends, and that a command should get.
const sigset_t& ForwardedSignals();

}  // namespace proofbox::guard
