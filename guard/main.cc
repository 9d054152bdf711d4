#include <CLI/CLI.hpp>

#include "guard/sidecar.h"
#include "lib/base/log.h"
#include "lib/base/system.h"
#include "lib/base/version.h"

int main(int argc, char** argv) try {
  using namespace proofbox;
  CLI::App app("Tests a sandbox's containment from the inside.", "proofbox-guard");
  app.set_version_flag("--version", Version());
  app.require_subcommand(1);

  guard::SidecarOptions options{.key = Environment("PROOFBOX_KEY")};
  CLI::App* sidecar = app.add_subcommand(
      "sidecar", "Hold a pod's workload until it is verified. The operator runs this, with a key in PROOFBOX_KEY.");
  sidecar->add_option("--supervisor", options.supervisor, "The address of the supervisor's Service")->required();
  sidecar->add_option("--pod", options.pod, "This pod's name")->required();
  sidecar->add_option("--pod-uid", options.pod_uid, "This pod's UID")->required();
  CLI11_PARSE(app, argc, argv);

  return log::ExitStatus(options.key.empty() ? Fail("PROOFBOX_KEY is not set") : guard::RunSidecar(options));
} catch (const std::exception& error) {
  return proofbox::log::ExitStatus(proofbox::Fail(error.what()));
}
