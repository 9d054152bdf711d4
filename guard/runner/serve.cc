#include "guard/runner/serve.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "guard/confine/privileges.h"
#include "guard/persistent_listener.h"
#include "guard/runner/client.h"
#include "guard/system/calls.h"
#include "guard/system/child.h"
#include "guard/tools/program.h"
#include "lib/base/crypto.h"
#include "lib/io/local_socket.h"
#include "lib/io/quota.h"

namespace proofbox::guard {
namespace {

// The kubelet waits until nothing holds the hook's streams.
void LeaveHook() {
  setsid();
  const Descriptor nothing = Open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing.get(), stream);
}

int Serve(const std::string& tool) {
  LeaveHook();
  std::signal(SIGPIPE, SIG_IGN);
  io::Loop loop;
  ProcessTable processes(loop, tool);
  io::RaiseDescriptorLimit();
  const std::string instance = RandomHex(8);
  const PersistentListener listener(loop, [&] {
    return io::ListenLocally(loop, wire::runner::kSocketName,
                             [&](io::StreamPtr stream) { ServeClient(processes, instance, std::move(stream)); });
  });
  loop.Run();
  return 0;
}

}  // namespace

int StartRunner(const ServeOptions& options) {
  // This is a hook, which Kata starts without the flag. Every command inherits it from here.
  ForbidNewPrivileges();
  // By way of a child that exits, so that a hook which waits for all of its children does not wait for the runner.
  WaitFor(Spawn([&options] {
    Spawn([&options] { return Serve(options.tool); });
    return 0;
  }));
  std::this_thread::sleep_for(std::chrono::seconds(options.hook_sleep_seconds));
  return options.hook_command.empty() ? 0 : Become({options.hook_command});
}

}  // namespace proofbox::guard
