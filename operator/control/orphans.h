#pragma once

#include <set>

#include "operator/control/context.h"

namespace proofbox {

// The garbage collector misses a delete if the name is taken again while its watch is broken, and what the old object
// owned then stays for good. This makes it look again. It deletes only pods that a backup brought back, so a stale
// cache can cost no volume.
class OrphanFinder {
 public:
  explicit OrphanFinder(const Context& context) : context_(context) {}

  // Points out what has been without its owner since the last call. From one thread.
  void Sweep();

 private:
  void Consider(const kube::Resource& resource, const ObjectMeta& object, const Pod::Owner& owner);

  const Context& context_;
  std::set<std::string> earlier_, found_;  // by UID
};

}  // namespace proofbox
