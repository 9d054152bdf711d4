#include "cli/cluster/kubectl.h"

#include <sys/mman.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "lib/base/subprocess.h"
#include "lib/base/system.h"

namespace proofbox::cli {

std::vector<std::string> Kubectl::Command(const std::vector<std::string>& arguments) const {
  std::vector<std::string> command = {"kubectl"};
  if (!ns.empty()) command.push_back("--namespace=" + ns);
  if (!context.empty()) command.push_back("--context=" + context);
  if (!kubeconfig.empty()) command.push_back("--kubeconfig=" + kubeconfig);
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

Result<std::string> Kubectl::Output(const std::vector<std::string>& arguments) const {
  return OutputOf(Command(arguments)).map_error([&arguments](const std::string& why) {
    return Cat("`kubectl ", arguments.at(0), " ", arguments.at(1), "` failed: ", why);
  });
}

Result<Json> Kubectl::Get(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), "get");
  arguments.emplace_back("--output=json");
  // With --ignore-not-found it may print nothing.
  return Output(arguments).and_then(
      [](const std::string& text) { return ParseJsonPruned(text.empty() ? "null" : text); });
}

// Not through standard input, which is the user's command's.
Result<Json> Kubectl::Create(const Json& object) const {
  const Descriptor file(memfd_create("manifest", 0));
  if (file.get() < 0 || !WriteAll(file.get(), Dump(object)))
    return Fail("cannot hold the manifest: ", LastSystemError());
  return Output({"create", "--output=json", Cat("--filename=/proc/", getpid(), "/fd/", file.get())})
      .and_then(ParseJsonPruned);
}

Result<Sandbox> Kubectl::GetSandbox(const std::string& name) const {
  return Get({kSandboxType + name}).map(ReadSandbox);
}

Result<Evidence> SettledEvidenceOf(const Sandbox& sandbox) {
  const Condition* contained = FindCondition(sandbox.status.conditions, kContained);
  if (contained != nullptr && contained->status != Truth::kUnknown && sandbox.status.evidence)
    return sandbox.status.evidence->Open();
  return Fail("the evidence of Sandbox ", Quote(sandbox.meta.key.name), " has not settled. ",
              contained != nullptr ? contained->cause->message : "The operator has not seen it yet.");
}

}  // namespace proofbox::cli
