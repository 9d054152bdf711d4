#pragma once

#include "gateway/context.h"
#include "gateway/http/fields.h"

// When a sandbox is paused or deleted, as a Sandbox's spec has it. Only a timeout that kills, or a retention, deletes
// one. What fails here throws a Refusal.
namespace proofbox::gateway {

// That of a create or a resume that names none.
inline constexpr Duration kDefaultTimeout = 5min;

std::optional<Duration> ReadTimeout(Fields& body);
// In seconds, or null for none.
Json ReadRetention(const ApiKey& key, Fields& body);

// Refuses a run that is longer than the key's maxTTL.
void CheckLengthOfRun(const ApiKey& key, Duration length);
// When it became Ready, or was last resumed.
TimePoint StartOfRun(const ServedSandbox& sandbox);
// When it is killed or paused.
std::optional<TimePoint> TimeoutOf(const Sandbox& sandbox);

// Never sooner than asked.
std::string FormatShutdownTime(TimePoint time);
// The fields of a spec, as a merge patch, by which a Sandbox is deleted at that time, or else never.
Json SpecForDeletionAt(std::optional<TimePoint> time);
// The same, for one with these notes that is paused at that time. It is deleted only if it has a retention.
Json SpecForRetention(const ApiKey& key, const Json& notes, TimePoint paused_at);

// The same, by which it is also paused at `end`.
Json SpecForPauseAt(const ApiKey& key, const Json& notes, TimePoint end);
// The same, by which it is killed or paused, whichever its user has chosen.
Json SpecForTimeout(const ApiKey& key, const Json& notes, TimePoint end);
Json PatchForTimeout(const ApiKey& key, const ServedSandbox& sandbox, TimePoint end);
Json PatchForRetention(const ApiKey& key, const ServedSandbox& sandbox, const Json& seconds);

inline constexpr const char* kTimeFrozen = "1h";  // after which a pause gives up the pod

}  // namespace proofbox::gateway
