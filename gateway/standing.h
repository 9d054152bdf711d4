#pragma once

#include "gateway/cluster/directory.h"
#include "gateway/http/refusal.h"

// The one account of a Sandbox's state. All that the gateway says of it, through any API, follows from this.
namespace proofbox::gateway {

enum class Standing {
  kServing,
  kOnItsWay,  // it is starting, resuming or being tested again, so calls wait for it
  kPaused,    // `connect` resumes it
  kStopped,   // its pod has ended or was taken away, and `connect` gives it another
  kWithheld,  // it needs a person: it is not contained, or can get no pod
  kDeleted,   // or about to be
};

struct Account {
  Standing standing{};
  std::string why;  // it completes "Sandbox ID is"
};

Account AccountOf(const ServedSandbox& sandbox);

// E2B's API has only `running` and `paused`, and a sandbox that is not about to serve is not running.
bool IsShownAsPaused(const ServedSandbox& sandbox);

// For a call into a Sandbox that is not serving.
Refusal RefusalFor(const ServedSandbox& sandbox);

// Why a call that was let into `admitted` cannot go on, if it cannot. `now` is null if the Sandbox has been deleted.
std::optional<Refusal> WhyCallsEnd(const ServedSandbox& admitted, const ServedSandbox* now);

// The SDKs look for its words.
Refusal SandboxNotFound(const RefusalKind& kind, std::string_view id);

// Whether waiting cannot mend a condition with this reason.
bool NeedsAPerson(const std::string& why);

}  // namespace proofbox::gateway
