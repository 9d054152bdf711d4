#pragma once

#include <sched.h>
#include <unistd.h>

#include "guard/confine/grant.h"

namespace proofbox::guard {

// Not the mount namespace: gVisor would give one that is made in the same call to the old user namespace.
inline constexpr int kToolNamespaces = CLONE_NEWUSER | CLONE_NEWPID;

// Taken before the namespaces are made: inside, a process has no ID until it is given one.
struct Identity {
  uid_t user = geteuid();
  gid_t group = getegid();
};

// For the first process of new kToolNamespaces. Gives it a root that holds the grants, a private /dev/shm and a
// /proc without this process, then drops its capabilities. Throws.
void ConfineWithMounts(const Grants& grants, const Identity& identity);

}  // namespace proofbox::guard
