#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace proofbox {

using Duration = std::chrono::milliseconds;
using TimePoint = std::chrono::system_clock::time_point;  // for what is stored
using Instant = std::chrono::steady_clock::time_point;    // for what is timed
using namespace std::chrono_literals;

inline TimePoint WallTime() { return std::chrono::system_clock::now(); }
inline Instant SteadyTime() { return std::chrono::steady_clock::now(); }
inline Duration Since(Instant start) { return std::chrono::duration_cast<Duration>(SteadyTime() - start); }

// RFC 3339 in UTC, as Kubernetes writes Time and MicroTime.
std::string FormatTime(TimePoint time);
std::string FormatMicroTime(TimePoint time);
std::optional<TimePoint> ParseTime(const std::string& text);

// `first`, doubled for each earlier failure up to `longest`, less up to a quarter at random.
Duration Backoff(int earlier_failures, Duration first, Duration longest);

// A time too far off for the clock becomes the nearest that it can hold.
TimePoint FromUnixTime(std::time_t seconds);

}  // namespace proofbox
