#include "cli/kubectl.h"

#include <nlohmann/json.hpp>

#include "lib/base/subprocess.h"

namespace proofbox::cli {

std::vector<std::string> Kubectl::Command(const std::vector<std::string>& arguments) const {
  std::vector<std::string> command = {"kubectl"};
  if (!ns.empty()) command.push_back("--namespace=" + ns);
  if (!context.empty()) command.push_back("--context=" + context);
  if (!kubeconfig.empty()) command.push_back("--kubeconfig=" + kubeconfig);
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

Result<Sandbox> Kubectl::GetSandbox(const std::string& name) const {
  const auto object =
      OutputOf(Command({"get", "sandboxes.proofbox.dev/" + name, "--output=json"})).and_then(ParseJsonPruned);
  if (!object) return Fail("kubectl did not get Sandbox ", Quote(name), ": ", object.error());
  return ReadSandbox(*object);
}

Result<Evidence> SettledEvidenceOf(const Sandbox& sandbox) {
  const Condition* contained = FindCondition(sandbox.status.conditions, kContained);
  if (contained != nullptr && contained->status != Truth::kUnknown && sandbox.status.evidence)
    return *sandbox.status.evidence;
  return Fail("the evidence of Sandbox ", Quote(sandbox.meta.key.name), " has not settled. ",
              contained != nullptr ? contained->cause.message : "The operator has not seen it yet.");
}

}  // namespace proofbox::cli
