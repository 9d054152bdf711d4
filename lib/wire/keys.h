#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// A supervisor holds its policy's key. A guard holds a key derived from it, which is good for one pod name. Each key
// starts with the ID of the root key that it comes from and a dot, so that several can be in use while one rotates.
namespace proofbox::wire {

std::string KeyIdOf(std::string_view key);
std::string LinkKey(std::string_view policy_key);

// A guard makes its key from two parts, so that reading a pod does not let anyone pose as it. One is in the pod's spec,
// and the other in a Secret that only the policy's guards get.
std::string PodKeyPart(std::string_view policy_key, std::string_view pod);
std::string SharedKeyPart(std::string_view policy_key);
std::string JoinKeyParts(std::string_view pod_part, std::string_view shared_part);
std::string GuardKey(std::string_view policy_key, std::string_view pod);

// A policy's keys.
struct Keyring {
  std::vector<std::string> keys;
  // For an ID that it lacks, a key that nobody holds.
  std::string Find(std::string_view id) const;
};

struct RelayIdentity {
  std::string pod, key_id;
  std::int64_t sequence = 0;  // of the assignment that a supervisor must have to serve the connection; 0 for none
};

// After its preamble a guard can ask `LOOKUP NAME HTTP/1.1`. A 200 lists in this header the ports that the name has.
inline constexpr const char* kLookupMethod = "LOOKUP";
inline constexpr std::string_view kPortsHeader = "Proofbox-Ports: ";

// The line that a guard sends ahead of each relayed connection, without its newline.
std::string RelayPreamble(std::string_view guard_key, std::string_view pod, std::int64_t sequence = 0);
// Whom a preamble comes from, if it is genuine.
std::optional<RelayIdentity> AuthenticateRelay(const Keyring& keyring, std::string_view preamble);

}  // namespace proofbox::wire
