#include "cli/cluster/pod_command.h"

#include <unistd.h>

#include <csignal>
#include <thread>

#include "lib/api/framed_input.h"
#include "lib/api/labels.h"
#include "lib/base/subprocess.h"

namespace proofbox::cli {
namespace {

bool TakesFramedInput(const Sandbox& sandbox) {
  const auto& evidence = sandbox.status.evidence;
  return evidence && ParseUnsigned(evidence->ValidFor("guardProtocol")) >= unsigned{guard_protocol::kFramedInput};
}

// The thread ends when kubectl does. It takes no signal: SIGPIPE must not end the plugin, and the others are for the
// thread that waits.
void SendInBackground(int input, Descriptor framed) {
  std::thread([plain = CloseOnExec(dup(input)), framed = std::move(framed)] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    SendFramedInput(plain.get(), framed.get());
  }).detach();
}

}  // namespace

Result<int> StartInPod(const Kubectl& kubectl, const Sandbox& sandbox, const PodCommand& command) {
  const bool framed = command.input >= 0 && !command.tty && TakesFramedInput(sandbox);
  std::vector<std::string> arguments = {"exec", sandbox.status.pod_name};
  if (command.input >= 0 || command.tty) arguments.emplace_back("--stdin");
  if (command.tty) arguments.emplace_back("--tty");
  if (!command.container.empty()) arguments.push_back("--container=" + command.container);
  arguments.insert(arguments.end(), {"--", kGuardProgram, "exec"});
  if (framed) arguments.emplace_back("--framed-input");
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), command.words.begin(), command.words.end());

  auto frames = framed ? OpenPipe() : Pipe();
  if (!frames) return Fail(frames.error());
  const auto child = Spawn(kubectl.Command(arguments), framed ? frames->read_end.get() : command.input, command.output);
  if (!child) return Fail("kubectl: ", child.error());
  if (framed) SendInBackground(command.input, std::move(frames->write_end));
  return *child;
}

}  // namespace proofbox::cli
