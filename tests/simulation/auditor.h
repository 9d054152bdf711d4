#pragma once

#include <set>

#include "tests/simulation/api_server.h"

namespace proofbox::simulation {

// Checks the invariants from the API server's side. Each method throws what it finds.
class Auditor {
 public:
  explicit Auditor(ApiServer& api) : api_(api) {}

  void OnChange(const std::string& plural, const Change& change, bool by_operator);
  void OnRelease(const std::string& pod, const std::string& uid, bool leaked);

  // Once nothing fails any more, and all has come to rest.
  void CheckSettled();
  void CheckClosedWithoutPolicy();

  // Two writers at once can each give a Sandbox a pod. The one that its status does not name must then go unused.
  bool two_writers = false;

 private:
  void OnPod(const Change& change, bool by_operator);
  void OnSandbox(const Json* before, const Json& after);
  std::vector<Object> PodsOf(const Json& owner);
  Object SandboxOwning(const Json& object);

  ApiServer& api_;
  std::set<std::string> released_, passed_;
  std::map<std::string, std::string> sandbox_of_pod_;  // by UID
};

}  // namespace proofbox::simulation
