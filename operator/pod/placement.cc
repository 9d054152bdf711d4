#include "operator/pod/placement.h"

#include <nlohmann/json.hpp>

#include "operator/pod/hardening.h"

namespace proofbox {

void FitToImages(Json& pod_spec, const Settings& settings) {
  if (const std::string architecture = TextAt(settings.Values(), "architecture"); !architecture.empty())
    SetDefault(pod_spec["nodeSelector"], "kubernetes.io/arch", architecture);
  for (const Json& secret : ListAt(settings.Values(), "imagePullSecrets")) {
    Json& secrets = pod_spec["imagePullSecrets"];
    if (std::find(secrets.begin(), secrets.end(), secret) == secrets.end()) secrets.push_back(secret);
  }
}

void Place(Json& pod_spec, const Settings& settings, std::string_view part) {
  const Json& values = At(settings.Values(), part);
  for (const char* field : {"nodeSelector", "tolerations", "affinity", "priorityClassName"}) {
    if (const Json& value = At(values, field); value.is_string() ? !TextAt(values, field).empty() : !value.empty())
      pod_spec[field] = value;
  }
  FitToImages(pod_spec, settings);
}

}  // namespace proofbox
