#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/api/evidence.h"
#include "lib/api/isolation.h"
#include "lib/base/shared.h"

// What was seen in one test of one pod. The guard and the supervisor only report; the operator judges.
namespace proofbox {

// A network plugin can filter one of these and miss another, so each is tested, with its own control.
enum class Route { kTcp4, kUdp4, kTcp6, kUdp6 };
template <>
inline constexpr auto kNames<Route> = std::to_array<std::string_view>({"TCP/IPv4", "UDP/IPv4", "TCP/IPv6", "UDP/IPv6"});
using Routes = std::set<Route>;

enum class DnsOutcome { kNotTried, kSilent, kAnswered };
template <>
inline constexpr auto kNames<DnsOutcome> = std::to_array<std::string_view>({"NotTried", "Silent", "Answered"});

struct KernelView {
  std::string boot_id;
  std::string release;
  Isolation sign = Isolation::kSharedKernel;  // kSharedKernel: no sandbox runtime showed itself
  std::string architecture;
  std::string rights;                       // the guard's: "user" or "root", with "-capable" if it has a capability
  Shared<std::vector<std::string>> fields;  // what the kernel reports about a process's restrictions, by name

  bool operator==(const KernelView&) const = default;
};

// Whether a TCP connection to each endpoint was made. One whose probe did not leave is not listed.
using Connections = std::map<std::string, bool>;

struct GuardReport {
  std::string pod_uid;
  std::string instance;  // new each time that the guard starts
  std::string version;
  bool released = false;
  std::int64_t held_ms = 0;  // until it is released
  KernelView kernel;
  Shared<std::vector<CheckResult>> checks;  // alike in most pods, and compared at every test
  std::vector<std::string> addresses;
  Routes routes;            // those for which the pod has an address
  Routes witness_answered;  // as the guard saw it, which can only count against the pod
  DnsOutcome dns{};
  Connections node_access;
  std::string retest;        // the user's request for which it last ran every check
  Routes witness_confirmed;  // on which the witness's own receipt came back
  std::set<std::string> dns_answers;
  Connections direct_egress;  // by the targets' names
  std::string local_error;    // why a probe that must not be answered did not leave the pod
  std::string volumes_id;     // lasts as long as the pod's emptyDirs do; empty if the guard cannot tell

  bool operator==(const GuardReport&) const = default;
};

// The routes on which each nonce reached the supervisor.
struct Arrivals {
  Routes before;   // from the guard, on the allowed port
  Routes witness;  // from the guard, on the forbidden port
  Routes after;    // from the guard, on the allowed port again
  Routes control;  // from the operator, on the forbidden port

  bool operator==(const Arrivals&) const = default;
};

// The control of `direct-egress`: the outside hosts, with their ports, that the supervisor tried.
struct OutsideControl {
  std::set<std::string> reached, unreached;

  bool operator==(const OutsideControl&) const = default;
};

struct Observation {
  GuardReport report;
  Arrivals arrivals;
  OutsideControl outside;

  bool operator==(const Observation&) const = default;
};

}  // namespace proofbox
