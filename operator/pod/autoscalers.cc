#include "operator/pod/autoscalers.h"

#include <nlohmann/json.hpp>

namespace proofbox {

StringMap AutoscalerAnnotations(const Json& pod_template, bool is_warm) {
  // By default, cluster-autoscaler spares any pod with an emptyDir, and Karpenter spares none.
  StringMap annotations = {{"cluster-autoscaler.kubernetes.io/safe-to-evict", is_warm ? "true" : "false"}};
  if (!is_warm) annotations["karpenter.sh/do-not-disrupt"] = "true";
  const Json& own = At(pod_template, "metadata.annotations");
  std::erase_if(annotations, [&own](const auto& each) { return own.contains(each.first); });
  return annotations;
}

}  // namespace proofbox
