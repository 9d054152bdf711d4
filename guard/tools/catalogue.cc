#include "guard/tools/catalogue.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "lib/api/labels.h"
#include "lib/base/system.h"
#include "lib/policy/read/tools.h"
#include "lib/policy/shape.h"
#include "lib/yaml/documents.h"

namespace proofbox::guard {
namespace {

std::string PublishedFile() { return Cat(kGuardFolder, "/tools.json"); }

Result<std::vector<Tool>> ToolsOf(const Json& spec) {
  policy::Findings findings;
  const policy::Field field(spec, "spec", findings);
  std::vector<Tool> tools;
  if (field.present() && policy::CheckShape(field, "SandboxPolicy")) tools = policy::ReadTools(field["tools"]);
  if (!findings.empty()) return Fail(policy::Describe(findings));
  return tools;
}

Result<std::vector<Tool>> ToolsInFile(const std::string& file) {
  const auto documents = yaml::ReadDocumentsFrom(file);
  if (!documents) {
    const auto& [line, message] = documents.error();
    return Fail(line == 0 ? "" : Cat(file, ":", line, ": "), message);
  }
  std::vector<const Json*> policies;
  for (const yaml::Document& document : *documents) {
    if (TextAt(*document.value, "kind") == "SandboxPolicy") policies.push_back(document.value.get());
  }
  if (policies.size() != 1) return Fail(file, " must hold one SandboxPolicy, and it holds ", policies.size());
  return ToolsOf(At(*policies[0], "spec")).map_error([&file](const std::string& why) { return Cat(file, ": ", why); });
}

Result<std::vector<Tool>> ToolsOfSandbox() {
  if (!InSandbox()) return Fail("this is not a sandbox, so name the policy with --policy FILE");
  return ReadFile(PublishedFile()).and_then(ParseJson).and_then(ToolsOf);
}

}  // namespace

bool InSandbox() { return access(PublishedFile().c_str(), F_OK) == 0; }

Result<> PublishTools(const std::string& tools) {
  auto written = ReplaceFile(PublishedFile(), Cat(R"({"tools":)", tools, "}\n"));
  if (!written) unlink(PublishedFile().c_str());  // the old tools may be wider
  return written;
}

Result<Catalogue> FindTool(const std::string& name, const std::string& policy_file) {
  const auto tools = policy_file.empty() ? ToolsOfSandbox() : ToolsInFile(policy_file);
  if (!tools) return Fail(tools.error());
  std::vector<std::string> names;
  for (const Tool& tool : *tools) {
    if (tool.name == name) return Catalogue{*tools, tool};
    names.push_back(tool.name);
  }
  return Fail("the policy has no tool ", Quote(name), ". ",
              names.empty() ? "It has none" : "It has " + Join(names, ", "), ".");
}

}  // namespace proofbox::guard
