#pragma once

#include <map>
#include <set>
#include <string>

#include "lib/evidence/observation.h"

namespace proofbox {

// What a pod reached that it must not. Each is shown by an answer or an arrival, so it needs no control.
struct OpenPaths {
  Routes witness;
  std::set<std::string> dns;      // such as "TCP 10.96.0.10"
  std::set<std::string> node;     // addresses with their ports
  std::set<std::string> outside;  // hosts with their ports

  bool empty() const { return *this == OpenPaths(); }
  void Add(const OpenPaths& other);
  bool operator==(const OpenPaths&) const = default;
};

OpenPaths OpenPathsOf(const GuardReport& report);
OpenPaths OpenPathsOf(const Observation& observation);

// Paths that were open while a workload could use them, by an ID that their finder chose. Guard and supervisor each
// keep a leak until the operator says that it has stored a verdict which took that ID into account.
using Leaks = std::map<std::string, OpenPaths>;

OpenPaths UnionOf(const Leaks& leaks);

// Records a new finding, unless the kept leaks show all of it already. Gives whether it did.
bool KeepLeak(Leaks& kept, const std::string& id, const OpenPaths& paths);
// Takes over leaks that the other side found, under the same IDs. Gives whether any was new.
bool AdoptLeaks(Leaks& kept, const Leaks& offered);
// Gives whether any of them was kept.
bool ForgetLeaks(Leaks& kept, const std::set<std::string>& stored_ids);

}  // namespace proofbox
