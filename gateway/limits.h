#pragma once

#include <cstddef>

#include "lib/base/clock.h"

// Each is for one replica, and docs/gateway.md states it.
namespace proofbox::gateway::limit {

inline constexpr std::size_t kConnections = 8192;
inline constexpr std::uint32_t kStreamsOnConnection = 1024;
inline constexpr std::size_t kCalls = 4096;  // under way
inline constexpr std::size_t kCallsOfKey = 2048;
inline constexpr std::size_t kLargeTransfers = 32;  // whose buffers may grow

inline constexpr std::size_t kMessage = 4 << 20;     // a request that is read whole
inline constexpr std::size_t kListing = 8 << 20;     // what a runner may print for one reply
inline constexpr std::size_t kHeldByKey = 32 << 20;  // all such requests and replies together
inline constexpr std::size_t kMetadata = 16 << 10;
inline constexpr std::size_t kPath = 4096;

inline constexpr int kApiCallsASecond = 200, kApiCallsAtOnce = 1000;  // of one key

inline constexpr Duration kTimeForHead = 30s;
inline constexpr Duration kIdleConnection = 5min;
inline constexpr Duration kSilentClient = 2min;  // that should be sending or reading
inline constexpr Duration kSilentRunner = 1min;  // that should be answering
inline constexpr Duration kTimeToBeReady = 55s;  // the SDKs give up after a minute

}  // namespace proofbox::gateway::limit
