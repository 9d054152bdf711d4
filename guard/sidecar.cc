#include "guard/sidecar.h"

#include <filesystem>

#include "guard/checks/check.h"
#include "guard/gate.h"
#include "guard/kernel_view.h"
#include "guard/network_test.h"
#include "guard/relay.h"
#include "guard/tools/catalogue.h"
#include "guard/trust.h"
#include "guard/verification.h"
#include "lib/api/labels.h"
#include "lib/base/crypto.h"
#include "lib/base/version.h"
#include "lib/io/listener.h"
#include "lib/io/quota.h"
#include "lib/wire/keys.h"
#include "lib/wire/node_targets.h"
#include "lib/wire/ports.h"

namespace proofbox::guard {
namespace {

// By a rename, so that a restart never leaves a running workload half a program.
Result<> InstallSelf() {
  namespace fs = std::filesystem;
  const fs::path folder = kGuardFolder;
  std::error_code error;
  fs::copy_file("/proc/self/exe", folder / ".guard", fs::copy_options::overwrite_existing, error);
  if (!error) fs::rename(folder / ".guard", folder / "guard", error);
  if (error) return Fail("cannot install the guard in ", kGuardFolder, ": ", error.message());
  return {};
}

// A check that was passed over as too costly runs once it is required.
Result<> Follow(const wire::Instructions& instructions, GuardReport& report) {
  for (const Check& check : GuardChecks(instructions.required)) {
    const auto result = std::ranges::find(report.checks, check.name, &CheckResult::name);
    if (instructions.required.contains(check.name) && result->verdict == Verdict::kNotChecked)
      *result = RunCheck(check);
  }
  return PublishTools(instructions.tools).and_then([&] { return PublishTrust(instructions.authorities); });
}

}  // namespace

Result<> RunSidecar(const SidecarOptions& options) {
  const auto supervisor = IpAddress::Parse(options.supervisor);
  if (!supervisor) return Fail("--supervisor must be an IP address, not ", Quote(options.supervisor));
  if (auto installed = InstallSelf(); !installed) return installed;
  const auto run_checks = [&options](const CheckNames& required) {
    std::vector<CheckResult> checks = RunGuardChecks(required);
    if (options.allow_root)
      *std::ranges::find(checks, check::kCapabilities, &CheckResult::name) = RunCheck(CapabilitiesCheck(true));
    return checks;
  };
  const GuardReport report{.pod_uid = options.pod_uid,
                           .instance = RandomHex(8),
                           .version = Version(),
                           .kernel = LookAtKernel(),
                           .checks = run_checks({})};

  io::RaiseDescriptorLimit();
  io::Loop loop;
  loop.OnTermination([&loop] { loop.Stop(); });
  Gate gate(loop, options.pod, wire::kGateWait);
  const auto probes =
      io::Listen(loop, {{}, wire::kGatePort}, [&gate](const io::StreamPtr& probe) { gate.Serve(probe); });
  if (!probes) return Fail(probes.error());

  // The port is taken now, before any workload can. After a restart the workload may be running already.
  Relay relay(loop, {*supervisor, wire::kSupervisorPorts.proxy}, wire::RelayPreamble(options.key, options.pod));
  const auto clients = io::Listen(loop, {IpAddress::Loopback(), wire::kRelayPort},
                                  [&relay](const io::StreamPtr& client) { relay.Serve(client); });
  if (!clients) return Fail(clients.error());

  const auto release = [&] {
    relay.Open();
    gate.Open();
  };
  const Verification verification(
      loop,
      {{*supervisor, wire::kSupervisorPorts.guard},
       options.pod,
       options.key,
       report,
       RoutableAddresses,
       wire::NodeTargets(options.node_address)},
      {Follow, release, [&relay](const std::string& why) { relay.CutOff(why); }, run_checks});
  loop.Run();
  return {};
}

}  // namespace proofbox::guard
