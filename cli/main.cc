#include <CLI/CLI.hpp>

#include "cli/kubectl.h"
#include "lib/base/version.h"
#include "lib/baseline/commands.h"
#include "lib/evidence/report.h"

namespace proofbox::cli {
namespace {

void AddClusterFlags(CLI::App& command, Kubectl& kubectl) {
  command.add_option("-n,--namespace", kubectl.ns, "As for kubectl");
  command.add_option("--context", kubectl.context, "As for kubectl");
  command.add_option("--kubeconfig", kubectl.kubeconfig, "As for kubectl");
}

int Main(int argc, char** argv) {
  CLI::App app("Works with Proofbox's sandboxes and policies.", "kubectl sandbox");
  app.set_version_flag("--version", Version());
  app.require_subcommand(1);
  Kubectl kubectl;
  std::string name;

  std::string folder;
  CLI::App& baselines =
      *app.add_subcommand("baseline", "Catch drift in what a Sandbox's kernel enforces")->require_subcommand(1);
  CLI::App& compare = *baselines.add_subcommand("check", "Compare its evidence with the baseline of its state");
  CLI::App& update = *baselines.add_subcommand("update", "Record its evidence, at a terminal");
  for (CLI::App* command : {&compare, &update}) {
    command->add_option("NAME", name, "The Sandbox")->required();
    command->add_option("DIR", folder, "The baselines' folder")->required();
    AddClusterFlags(*command, kubectl);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitNotChecked;
  }
  const auto evidence = kubectl.GetSandbox(name).and_then(SettledEvidenceOf);
  return (compare ? baseline::Check : baseline::Update)(folder, evidence, baseline::StandardTerminal());
}

}  // namespace
}  // namespace proofbox::cli

int main(int argc, char** argv) try { return proofbox::cli::Main(argc, argv); } catch (const std::exception& error) {
  std::cerr << "kubectl sandbox: " << error.what() << "\n";
  return proofbox::kExitNotChecked;
}
