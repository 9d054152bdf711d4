#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace proofbox {

// From flags, which the chart sets.
struct Settings {
  std::string ns;  // the operator's own
  std::string kubeconfig;
  std::string guard_image;
  std::string supervisor_image;
  std::string image_pull_policy = "IfNotPresent";
  std::string default_runtime_class = "gvisor";
  std::set<std::string> waivers;
  std::uint16_t webhook_port = 9443;
  std::uint16_t metrics_port = 8080;
};

}  // namespace proofbox
