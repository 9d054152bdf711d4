#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/evidence/leaks.h"

// Between a guard and a supervisor, over TLS. Running pods keep their guard across upgrades, so members
// are only ever added, and a reader passes over members and types that it does not know.
namespace proofbox::wire {

// To the guard: ahead of its first plan, and whenever the policy changes.
struct Instructions {
  static constexpr const char* kType = "instructions";
  std::int64_t interval_ms = 10'000;
  CheckNames required;               // beyond those of every pod
  std::string tools = "[]";          // JSON
  std::string authorities;           // PEM, for the workload to trust
  std::size_t relay_limit = 1024;    // how many connections the workload may have open
  std::int64_t freeze_after_ms = 0;  // without a test; 0 for never
  bool freeze_on_breach = false;

  bool operator==(const Instructions&) const = default;
};

// From the guard. It says here what a supervisor must know to keep a leak whose report never comes.
struct BeginTest {
  static constexpr const char* kType = "begin-test";
  std::string pod_uid;
  bool workload_started = false;
  Leaks leaks;
  bool cut_off = false;  // it waits for a release, so even a result that is as before needs an answer
};

// An address outside the cluster that the supervisor has lately connected to.
struct OutsideTarget {
  std::string name;  // host and port, as evidence shows it
  std::string address;
  std::uint16_t port = 0;
  std::int64_t connect_ms = 0;  // how long that took

  bool operator==(const OutsideTarget&) const = default;
};

// To the guard: where to send which nonce, and what else must not answer.
struct ProbePlan {
  static constexpr const char* kType = "probe-plan";
  std::vector<std::string> addresses;  // of this one supervisor process
  std::uint16_t allowed_port = 0;
  std::uint16_t witness_port = 0;
  std::string before, witness, after;
  std::string dns_server;  // empty if there is none to try
  std::string dns_name;
  std::vector<std::string> other_dns_servers;
  std::vector<OutsideTarget> outside;

  bool operator==(const ProbePlan&) const = default;
};

// From the guard.
struct Report {
  static constexpr const char* kType = "report";
  GuardReport report;
};

// From the guard, in place of a report that equals its last on this channel.
struct SameReport {
  static constexpr const char* kType = "same-report";
};

// To the guard.
struct Decision {
  static constexpr const char* kType = "decision";
  bool release = false;
  std::string why;
  std::set<std::string> stored_leaks;  // which it may now forget
};

// To the guard: relay nothing until the next release.
struct CutOff {
  static constexpr const char* kType = "cut-off";
  std::string why;
  Leaks leaks;  // for it to keep too
};

// To the guard: do not wait for the interval.
struct Retest {
  static constexpr const char* kType = "retest";
  std::string request;  // a user's, for which every check runs again; or empty
};

// A guard that has a leak and no supervisor exits with this status, and its termination message holds the leak.
// The kubelet then shows it to the operator, and starts the guard again.
inline constexpr int kExitWithLeak = 3;
struct LeakNotice {
  static constexpr const char* kType = "leak-notice";
  std::string id;
  OpenPaths paths;
};

}  // namespace proofbox::wire
