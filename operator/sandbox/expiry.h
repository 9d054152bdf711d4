#pragma once

#include <optional>

#include "lib/api/resources.h"

namespace proofbox {

// Of those that there are.
template <class T>
std::optional<T> Least(const std::optional<T>& a, const std::optional<T>& b) {
  return a && b ? std::min(a, b) : std::max(a, b);
}

// When a Sandbox with this new status ends. A boundary's limit stands in for a ttl that is longer or missing.
std::optional<TimePoint> ExpiryOf(const Sandbox& sandbox, const SandboxStatus& status,
                                  const std::optional<Duration>& max_ttl);

// Brings it forward to `ttlAfterFinished` after these conditions say that it finished.
void LimitByFinish(const Sandbox& sandbox, const SandboxStatus& status, std::optional<TimePoint>& expiry);

// When its user has said that its files may go. A boundary can end it sooner than that.
std::optional<TimePoint> OwnExpiryOf(const Sandbox& sandbox, const SandboxStatus& status);

}  // namespace proofbox
