#include <CLI/CLI.hpp>

#include "cli/allows.h"
#include "cli/check.h"
#include "cli/diff.h"
#include "cli/kubectl.h"
#include "lib/base/version.h"
#include "lib/baseline/commands.h"

namespace proofbox::cli {
namespace {

// Holds what the flags fill in. Each command leaves its exit status in `status_`.
class Commands {
 public:
  int Run(int argc, char** argv) {
    app_.set_version_flag("--version", Version());
    app_.require_subcommand(1);
    AddCheck();
    AddAllows();
    AddDiff();
    AddBaseline();
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kExitTrouble;
    }
    return status_;
  }

 private:
  Console console() const { return {std::cout, std::cerr, output_ == "json"}; }

  CLI::App& Add(const char* name, const char* summary, const char* footer, const std::function<int()>& run) {
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.add_option("-o,--output", output_, "How to print")->check(CLI::IsMember({"text", "json"}));
    command.footer(footer);
    command.callback([this, run] { status_ = run(); });
    return command;
  }

  void AddClusterFlags(CLI::App& command) {
    command.add_option("-n,--namespace", kubectl_.ns, "As for kubectl");
    command.add_option("--context", kubectl_.context, "As for kubectl");
    command.add_option("--kubeconfig", kubectl_.kubeconfig, "As for kubectl");
  }

  void AddCheck() {
    CLI::App& command = Add("check", "Run admission on files, with no cluster",
                            "Example: kubectl sandbox check boundary.yaml policies/\n"
                            "Exits 0 if all pass, 1 if one is rejected, and 2 if a file cannot be read.",
                            [this] { return Check(ReadManifests(files_), {waivers_}, console()); });
    command.add_option("FILE", files_, "Files, folders, or - for standard input")->required();
    command.add_option("--waive", waivers_, "Rules that the chart's `waive` lifts")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember(policy::WaivableRules()));
  }

  void AddAllows() {
    CLI::App& command = Add("allows", "Say whether a request would pass a policy, and by which rule",
                            "Example: kubectl sandbox allows -f policy.yaml GET https://api.example.com/v1/models\n"
                            "Exits 0 if it would, 1 if not, and 2 if something cannot be read.",
                            [this] {
                              const auto file = ReadPolicyFile(file_, name_, console());
                              return file ? Allows(*file, question_, console()) : console().Complain(file.error());
                            });
    command.add_option("-f,--filename", file_, "A file with the policy")->required();
    command.add_option("--name", name_, "Which policy, if the file has several");
    command.add_option("--address", question_.address, "What the name resolves to; by default a public address");
    command.add_option("METHOD", question_.method, "An HTTP method, WEBSOCKET, or CONNECT for an opaque tunnel")
        ->required();
    command.add_option("URL", question_.url, "The request's URL")->required();
  }

  void AddDiff() {
    CLI::App& command = Add("diff", "Show what a change to a policy newly allows and no longer allows",
                            "Example: git show HEAD:policy.yaml | kubectl sandbox diff - policy.yaml\n"
                            "Exits 0 if both allow the same, 1 if not, and 2 if something cannot be read.",
                            [this] {
                              const auto before = ReadPolicyFile(file_, name_, console());
                              const auto after = before ? ReadPolicyFile(other_file_, name_, console()) : before;
                              return after ? Diff(*before, *after, console()) : console().Complain(after.error());
                            });
    command.add_option("OLD", file_, "The policy before")->required();
    command.add_option("NEW", other_file_, "The policy after")->required();
    command.add_option("--name", name_, "Which policy, if the files have several");
  }

  void AddBaseline() {
    CLI::App& parent = *app_.add_subcommand("baseline", "Catch drift in what a Sandbox's kernel enforces");
    parent.require_subcommand(1);
    const auto add = [&](const char* verb, const char* summary, auto* run) {
      CLI::App& command = *parent.add_subcommand(verb, summary);
      command.add_option("NAME", name_, "The Sandbox")->required();
      command.add_option("DIR", file_, "The baselines' folder")->required();
      AddClusterFlags(command);
      command.callback([this, run] {
        status_ = run(file_, kubectl_.GetSandbox(name_).and_then(SettledEvidenceOf), baseline::StandardTerminal());
      });
    };
    add("check", "Compare its evidence with the baseline of its state", baseline::Check);
    add("update", "Record its evidence, at a terminal", baseline::Update);
  }

  CLI::App app_{"Works with Proofbox's sandboxes and policies.", "kubectl sandbox"};
  int status_ = 0;
  Kubectl kubectl_;
  std::string output_, name_, file_, other_file_;
  std::vector<std::string> files_;
  policy::Waivers waivers_;
  Question question_;
};

}  // namespace
}  // namespace proofbox::cli

int main(int argc, char** argv) try {
  return proofbox::cli::Commands().Run(argc, argv);
} catch (const std::exception& error) {
  return proofbox::cli::Console{std::cout, std::cerr}.Complain(error.what());
}
