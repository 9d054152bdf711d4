#include "cli/cluster/copy.h"

#include <poll.h>
#include <sys/wait.h>

#include <csignal>

#include "cli/cluster/pod_command.h"
#include "cli/cluster/reader_sandbox.h"
#include "cli/cluster/saved_files.h"
#include "lib/api/labels.h"
#include "lib/api/reasons.h"
#include "lib/archive/copy.h"
#include "lib/base/system.h"
#include "lib/wire/workspace.h"

namespace proofbox::cli {
namespace {

struct Location {
  std::string sandbox;  // empty for this machine
  std::string path;
};

// As for scp, a slash ahead of the colon makes it a local path.
Location Locate(const std::string& written) {
  const std::size_t colon = written.find(':');
  if (colon == std::string::npos || colon == 0 || written.find('/') < colon) return {"", written};
  return {written.substr(0, colon), colon + 1 < written.size() ? written.substr(colon + 1) : "."};
}

struct Transfer {
  bool is_outward = false;
  std::string remote, local;
  std::string container;
  std::string name;  // of the copy, if it goes into a folder
  std::string system_namespace;
};

bool EndsWithNoData(const Descriptor& pipe) {
  pollfd readable{pipe.get(), POLLIN, 0};
  return poll(&readable, 1, -1) == 1 && (readable.revents & POLLIN) == 0;
}

Result<> RunIn(const Kubectl& kubectl, const Sandbox& sandbox, const Transfer& transfer) {
  PodCommand command{{wire::workspace::kArchiver, transfer.is_outward ? "send" : "receive", "--", transfer.remote},
                     transfer.container};
  if (!transfer.is_outward && !transfer.name.empty()) command.words.push_back(transfer.name);
  auto pipe = OpenPipe();
  if (!pipe) return Fail(pipe.error());
  transfer.is_outward ? command.output = pipe->write_end.get() : command.input = pipe->read_end.get();
  const auto child = StartInPod(kubectl, sandbox, command);
  if (!child) return Fail(child.error());
  (transfer.is_outward ? pipe->write_end : pipe->read_end) = Descriptor();
  const Result<> here = [&]() -> Result<> {
    if (!transfer.is_outward) return archive::SendCopy(transfer.local, pipe->write_end.get());
    // The sandbox has then said why, and the empty stream must not be called a damaged archive.
    if (EndsWithNoData(pipe->read_end)) return Fail("the sandbox could not send ", Quote(transfer.remote));
    return archive::ReceiveCopy(pipe->read_end.get(), transfer.local, transfer.name);
  }();
  *pipe = Pipe();
  int status = 0;
  RetryIfInterrupted([&] { return waitpid(*child, &status, 0); });
  if (!here) return Fail("nothing was copied: ", here.error());
  if (status != 0) return Fail("the copy failed in the sandbox");
  return {};
}

// A breached pod that could not be saved has no workload left, and its guard has the volumes at other paths.
Result<> RunInGuard(const Kubectl& kubectl, const Sandbox& sandbox, Transfer transfer) {
  const std::string home = HomeOf(sandbox);
  transfer.container = kGuardContainer;
  for (const auto& [folder, mount] :
       {std::pair<std::string_view, const char*>("/workspace", wire::workspace::kWorkspaceMount),
        {home, wire::workspace::kHomeMount}}) {
    if (!IsWithin(transfer.remote, folder)) continue;
    transfer.remote.replace(0, folder.size(), mount);
    return RunIn(kubectl, sandbox, transfer);
  }
  return Fail("only /workspace and ", home, " are left of its pod");
}

bool HasSettled(const Sandbox& sandbox) {
  const SandboxStatus& status = sandbox.status;
  if (HasReason(status.conditions, kSaved, reason::kSaving)) return false;
  if (status.state == SandboxState::kPending || status.state == SandboxState::kReplacing) return false;
  return status.state != SandboxState::kRunning || IsTrue(status.conditions, kReady);
}

Result<> CopyWith(const Kubectl& kubectl, const std::string& name, Transfer transfer, Duration timeout,
                  const Console& console) {
  const auto sandbox = WaitFor(kubectl, name, timeout, console, HasSettled);
  if (!sandbox) return Fail(sandbox.error());
  const SandboxStatus& status = sandbox->status;
  if (!status.pod_ips.empty() && (transfer.is_outward || !sandbox->suspended()))
    return RunIn(kubectl, *sandbox, transfer);
  if (!transfer.is_outward)
    return Fail("Sandbox ", Quote(name), " is not running, so files can only be copied out of it");
  if (status.state == SandboxState::kBreached && HasReason(status.conditions, kSaved, reason::kSaveFailed))
    return RunInGuard(kubectl, *sandbox, transfer);
  if (HasReason(status.conditions, kSaved, reason::kFilesLost)) console.Note(StateOf(*sandbox, kSaved));
  const auto copied = WithSavedFiles(
      kubectl, transfer.system_namespace, *sandbox, transfer.remote, timeout,
      [&transfer](const auto& saved) { return archive::CopyLocally(saved, transfer.local, transfer.name); });
  if (!copied) return Fail("nothing was copied: ", copied.error());
  if (*copied) return {};
  transfer.container.clear();
  return WithReaderSandbox(kubectl, *sandbox, timeout, console,
                           [&](const Sandbox& reader) { return RunIn(kubectl, reader, transfer); });
}

}  // namespace

int Copy(const Kubectl& kubectl, const std::string& system_namespace, const std::string& source,
         const std::string& destination, const Execution& execution, const Console& console) {
  const Location from = Locate(source), to = Locate(destination);
  if (from.sandbox.empty() == to.sandbox.empty())
    return console.Complain("exactly one of the two must be NAME:PATH, in a Sandbox");
  CatchInterrupts();
  std::signal(SIGPIPE, SIG_IGN);
  const bool is_outward = to.sandbox.empty();
  const Location &remote = is_outward ? from : to, &local = is_outward ? to : from;
  const auto copied = CopyWith(
      kubectl, remote.sandbox,
      {is_outward, remote.path, local.path, execution.container, archive::NameOfCopy(from.path), system_namespace},
      execution.timeout, console);
  return copied ? kExitYes : console.Complain(copied.error());
}

}  // namespace proofbox::cli
