#pragma once

#include "operator/pod/blueprint.h"

namespace proofbox {

// Repeats the admission of a Sandbox's `image` and `resources`, and of the pool's list that allows them.
std::optional<Cause> FindExcessOfChoices(const OwnSettings& own, const Workload& pool, const policy::Bounds& bounds);

// Puts them in the blueprint's template, and says whether a warm pod can still serve.
void ApplyChoices(const OwnSettings& own, const Settings& settings, Blueprint& blueprint);

inline constexpr const char* kHowToRestoreVolumes =
    "To go on with only the files in its volumes, set restoredFiles: VolumesOnly.";

// Saved changes to an image take that very image, and a container in which nothing of the user's has run yet. Gives why
// the pod cannot be such.
std::optional<Cause> FitToSavedFiles(const Sandbox& sandbox, const Workload& workload, const Cluster& cluster,
                                     Blueprint& blueprint);

}  // namespace proofbox
