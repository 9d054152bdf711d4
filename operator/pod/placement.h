#pragma once

#include "operator/settings.h"

namespace proofbox {

// Keeps a pod to the nodes that Proofbox's images run on, and lets it pull them. What the spec has already stands.
void FitToImages(Json& pod_spec, const Settings& settings);

// That, and the scheduling fields of one part of the chart's values, such as `store`.
void Place(Json& pod_spec, const Settings& settings, std::string_view part);

}  // namespace proofbox
