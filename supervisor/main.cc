#include <CLI/CLI.hpp>
#include <csignal>

#include "lib/base/log.h"
#include "lib/base/version.h"
#include "lib/io/quota.h"
#include "supervisor/run.h"

// For jemalloc, so that an idle supervisor stays small.
extern "C" const char* const malloc_conf;  // NOLINT(readability-identifier-naming)
const char* const malloc_conf = "narenas:1,dirty_decay_ms:1000,thp:never";

int main(int argc, char** argv) try {
  using namespace proofbox;
  CLI::App app("The only way out of one policy's sandboxes. It also runs alone, to try a policy.",
               "proofbox-supervisor");
  app.set_version_flag("--version", Version());
  app.footer("Example: proofbox-supervisor --policy policy.yaml --listen 127.0.0.1:3128 --write-ca ca.crt");

  supervisor::StandaloneOptions alone;
  CLI::Option* listen = app.add_option("--listen", alone.listen, "A loopback address and port for the proxy");
  CLI::Option* policy =
      app.add_option("--policy", alone.policy_file, "A file with a SandboxPolicy; edits apply at once")->needs(listen);
  listen->needs(policy);
  app.add_option("--write-ca", alone.ca_file, "Where to write the bundle that clients must trust")->needs(policy);
  app.add_option("--credentials", alone.credentials_folder, "A folder that holds each Secret's keys as SECRET/KEY")
      ->check(CLI::ExistingDirectory)
      ->needs(policy);
  app.add_option("--values", alone.values_file, "A file of the chart's values, for its proxy settings")->needs(policy);
  app.add_option("--health", alone.health, "A loopback address and port for /readyz")->needs(policy);

  supervisor::ClusterOptions cluster;
  CLI::App& pod = *app.add_subcommand("pod", "Serve in a cluster. The operator runs this.")->excludes(policy);
  pod.add_option("--namespace", cluster.ns, "The SandboxPolicy's namespace")->required();
  pod.add_option("--policy-name", cluster.policy_name, "The SandboxPolicy's name")->required();
  pod.add_option("--folder", cluster.folder, "Where its configuration, keys and credentials are mounted")->required();
  pod.add_option("--pod-ips", cluster.addresses, "This pod's addresses, at which guards find the witness")
      ->delimiter(',')
      ->required();
  CLI11_PARSE(app, argc, argv);
  if (!pod && policy->empty()) return app.exit(CLI::RequiredError("--policy"));

  std::signal(SIGPIPE, SIG_IGN);
  io::RaiseDescriptorLimit();
  return log::ExitStatus(pod ? supervisor::RunInCluster(cluster) : supervisor::RunAlone(alone));
} catch (const std::exception& error) {
  return proofbox::log::ExitStatus(proofbox::Fail(error.what()));
}
