#pragma once

#include <optional>
#include <string>
#include <string_view>

// A supervisor holds its policy's key. A guard holds a key derived from it, which is good for one pod name.
namespace proofbox::wire {

inline constexpr const char* kOperatorIdentity = "operator";

std::string LinkKey(std::string_view policy_key);
std::string GuardKey(std::string_view policy_key, std::string_view pod);

// The line that a guard sends ahead of each relayed connection, without its newline.
std::string RelayPreamble(std::string_view guard_key, std::string_view pod);

// The pod that a preamble comes from, if it is genuine.
std::optional<std::string> AuthenticateRelay(std::string_view policy_key, std::string_view preamble);

}  // namespace proofbox::wire
