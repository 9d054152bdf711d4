#include <CLI/CLI.hpp>

#include "lib/base/log.h"
#include "lib/base/version.h"
#include "supervisor/supervisor.h"

int main(int argc, char** argv) try {
  using namespace proofbox;
  CLI::App app("The only way out of one policy's sandboxes. The operator runs this.", "proofbox-supervisor");
  app.set_version_flag("--version", Version());

  supervisor::Options options;
  app.add_option("--policy-name", options.policy_name, "The SandboxPolicy's name, for refusals")->required();
  app.add_option("--policy-spec", options.policy_file, "A file with its spec as JSON, until the operator connects")
      ->required();
  app.add_option("--key", options.key_file, "A file with the policy's key")->required();
  app.add_option("--pod-ips", options.addresses, "This pod's addresses, at which guards find the witness")
      ->delimiter(',')
      ->required();
  CLI11_PARSE(app, argc, argv);

  return log::ExitStatus(supervisor::Run(options));
} catch (const std::exception& error) {
  return proofbox::log::ExitStatus(proofbox::Fail(error.what()));
}
