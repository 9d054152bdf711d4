#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "lib/base/result.h"
#include "lib/evidence/observation.h"

// Running pods keep their guard across upgrades, so a reader passes over members and types that it does not know.
namespace proofbox::wire {

struct Unknown {
  static constexpr const char* kType = "unknown";
};

// Supervisor to guard: ahead of its first plan, and whenever the policy changes.
struct Instructions {
  static constexpr const char* kType = "instructions";
  std::int64_t interval_ms = 10'000;
  CheckNames required;       // beyond those of every pod
  std::string tools = "[]";  // JSON
  std::string authorities;   // PEM, for the workload to trust

  bool operator==(const Instructions&) const = default;
};

// Guard to supervisor.
struct BeginTest {
  static constexpr const char* kType = "begin-test";
};

// Supervisor to guard: where to send which nonce.
struct ProbePlan {
  static constexpr const char* kType = "probe-plan";
  std::vector<std::string> addresses;  // of this one supervisor process
  std::uint16_t allowed_port = 0;
  std::uint16_t witness_port = 0;
  std::string before, witness, after;
  std::string dns_server;  // empty if there is none to try
  std::string dns_name;
};

// Guard to supervisor.
struct Report {
  static constexpr const char* kType = "report";
  GuardReport report;
};

// Guard to supervisor, in place of a report that equals its last on this channel.
struct SameReport {
  static constexpr const char* kType = "same-report";
};

// Supervisor to operator: send this nonce to my witness port.
struct ControlRequest {
  static constexpr const char* kType = "control-request";
  std::string nonce;
};

// Supervisor to operator.
struct Observed {
  static constexpr const char* kType = "observed";
  std::string test_id;
  std::string pod;
  Observation observation;
};

// Supervisor to operator, in place of a released pod's observation that equals the last, which passed or has had no
// answer. If it still passes or waits, there is no reply.
struct Repeated {
  static constexpr const char* kType = "repeated";
  std::string test_id;
  std::string pod;
  std::string digest;
};

// Operator to supervisor, and on to the guard.
struct Decision {
  static constexpr const char* kType = "decision";
  std::string test_id;
  bool release = false;
  bool breach = false;
  std::string why;
  bool send_whole = false;  // no decision: the operator needs the observation that was repeated
};

// Supervisor to guard: relay nothing until the next release.
struct CutOff {
  static constexpr const char* kType = "cut-off";
  std::string why;
};

// Operator to supervisor, and on to the guard: do not wait for the interval.
struct Retest {
  static constexpr const char* kType = "retest";
  std::string pod;
  std::string request;  // a user's, for which every check runs again; or empty
};

// Operator to supervisor.
struct Configure {
  static constexpr const char* kType = "configure";
  std::string configuration;  // JSON
};

// Supervisor to operator: the digest of the configuration that is now in force.
struct Configured {
  static constexpr const char* kType = "configured";
  std::string digest;
  std::string missing_credentials;  // in words; empty if it has them all

  bool operator==(const Configured&) const = default;
};

// Supervisor to operator: what has passed since the last one.
struct Traffic {
  static constexpr const char* kType = "traffic";
  std::uint64_t allowed = 0, denied = 0, failed = 0, bytes_out = 0, bytes_in = 0;

  bool operator==(const Traffic&) const = default;
};

using Message = std::variant<Unknown, Instructions, BeginTest, ProbePlan, Report, ControlRequest, Observed, Decision,
                             CutOff, Retest, Configure, Configured, Traffic, SameReport, Repeated>;

// Of all that a verdict depends on.
std::string DigestOf(Observation observation);

// One line of JSON.
std::string Encode(const Message& message);
Result<Message> Decode(std::string_view text);

}  // namespace proofbox::wire
