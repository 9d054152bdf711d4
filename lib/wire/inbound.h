#pragma once

#include <cstdint>
#include <string>

#include "lib/base/object_meta.h"

// How the gateway reaches into a sandbox pod. The guard greets it with a line that names its key, and the rest is TLS
// with that key. The gateway then sends a line with a target, the guard answers `ok` or why not, and relays both ways.
// A running pod keeps its guard across upgrades, so targets are only ever added.
namespace proofbox::wire {

inline constexpr std::uint16_t kInboundPort = 17072;
inline constexpr std::string_view kInboundGreeting = "proofbox-inbound/1 ";
inline constexpr std::string_view kRunnerTarget = "runner";  // a number is a port of loopback; see workspace.h too
// Ahead of a number, it means that port of the pod's own address, which a server on loopback alone does not answer.
inline constexpr std::string_view kOuterPortPrefix = "outer ";
inline constexpr std::string_view kInboundAccepted = "ok";
inline constexpr std::size_t kLongestInboundLine = 512;

// A gateway key comes from a root key, and starts with its ID and a dot. What this gives is split between a pod's spec
// and a Secret, as a policy's key is.
std::string InboundPolicyKey(std::string_view gateway_key, const ObjectKey& policy);

// From the joined parts. It holds for one pod, and not for the next one of that name or address.
std::string InboundPodKey(std::string_view joined_parts, std::string_view pod_uid);

// The same key, as those who call the guard derive it.
std::string InboundKeyOf(std::string_view gateway_key, const ObjectKey& policy, const std::string& pod_name,
                         std::string_view pod_uid);

// Whether the guard itself listens there, or connects from there.
bool IsGuardPort(std::uint16_t port);

}  // namespace proofbox::wire
