#pragma once

#include <functional>

#include "cli/cluster/kubectl.h"
#include "cli/console.h"

namespace proofbox::cli {

// From now on SIGINT, SIGTERM and SIGHUP are only noted, so that a command can clean up.
void CatchInterrupts();
// The signal that came, or zero.
int Interruption();

// Looks at a Sandbox until `done`, and notes each new reason why it is not Ready.
Result<Sandbox> WaitFor(const Kubectl& kubectl, const std::string& name, Duration timeout, const Console& console,
                        const std::function<bool(const Sandbox&)>& done);
// It gives up at once on a Sandbox that will not become Ready by itself.
Result<Sandbox> WaitUntilReady(const Kubectl& kubectl, const std::string& name, Duration timeout,
                               const Console& console);

// As "Reason: message".
std::string StateOf(const Sandbox& sandbox, const char* condition);

}  // namespace proofbox::cli
