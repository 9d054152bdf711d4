#pragma once

#include "lib/policy/field.h"
#include "lib/policy/match/image.h"

// What a Sandbox may choose of its pod: a pool's `claimable`, a boundary's limit on that, and the choice itself.
namespace proofbox::policy {

struct Bounds;

struct Claimable {
  std::optional<std::vector<ImagePattern>> images;
  StringMap max_resources;
};

Claimable ReadClaimable(const Field& claimable);

// Of a pool's spec, against the built-in rules and the boundaries.
void CheckClaimable(const Field& spec, const Bounds& bounds);

// Of a Sandbox's `image` and `resources`: against the boundaries, and against its pool's `claimable`.
void CheckChoices(const Field& spec, const Bounds& bounds);
void CheckChoicesWithinPool(const Field& spec, const Json& claimable);

}  // namespace proofbox::policy
