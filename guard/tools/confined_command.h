#pragma once

#include <functional>
#include <string>
#include <vector>

#include "guard/confine/grant.h"
#include "guard/confine/mount_namespace.h"
#include "guard/tools/program.h"
#include "guard/tools/proofs.h"

namespace proofbox::guard {

struct ConfinedCommand {
  Tool tool;
  Program program;
  FileConfinement files{};
  Grants grants;
  Identity identity;
};

// The body of the keeper's process: starts the command under its restrictions, and outlives all of it. Under
// kMounts it must be the first process of new kToolNamespaces. Gives the launch's exit status.
int KeepCommand(const ConfinedCommand& confined, const Descriptor& lifeline);

// What `step` returns. If it throws, says why the tool did not start and gives kExitNotLaunched.
int OrNotLaunched(const std::string& tool, const std::function<int()>& step);

}  // namespace proofbox::guard
