#pragma once

#include "lib/base/json.h"

namespace proofbox {

// The annotations that tell node autoscalers whether they may evict a pod. A warm pod holds nothing, and a Sandbox's
// holds its user's work. Any that the template sets itself is left out.
StringMap AutoscalerAnnotations(const Json& pod_template, bool is_warm);

}  // namespace proofbox
