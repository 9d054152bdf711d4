#include "runner/serve.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "guard/confine/privileges.h"
#include "guard/system/calls.h"
#include "guard/system/child.h"
#include "guard/tools/program.h"
#include "lib/base/crypto.h"
#include "lib/io/local_socket.h"
#include "lib/io/quota.h"
#include "lib/wire/spool.h"
#include "runner/client.h"

namespace proofbox::guard {
namespace {

// The kubelet waits until nothing holds the hook's streams.
void LeaveHook() {
  setsid();
  const Descriptor nothing = Open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing.get(), stream);
}

// The runner is a process like the workload's own, which `pkill` or the kernel may pick. Its parent starts another.
[[noreturn]] void KeepRunner(const std::string& tool) {
  LeaveHook();
  OwnProcesses::Get();
  while (true) {
    // It fails while an earlier runner lives.
    Result<Descriptor> listener = io::OpenLocalListener(wire::runner::kSocketName);
    try {
      if (listener) WaitFor(Spawn([&] { return RunRunner(std::move(*listener), tool); }));
    } catch (const CallError&) {  // the container has too many processes for now
    }
    std::this_thread::sleep_for(listener ? kPauseBeforeRestart : 1s);
  }
}

}  // namespace

int RunRunner(Descriptor listener, const std::string& tool) {
  setsid();
  std::signal(SIGPIPE, SIG_IGN);
  io::Loop loop;
  ProcessTable processes(loop, tool);
  io::RaiseDescriptorLimit();
  const std::string instance = RandomHex(8);
  const io::ListenerPtr accepting = io::AcceptFrom(
      loop, std::move(listener), [&](io::StreamPtr stream) { ServeClient(processes, instance, std::move(stream)); });
  loop.Run();
  return 0;
}

void Idle() {
  std::signal(SIGTERM, [](int) { _exit(0); });
  std::signal(SIGCHLD, SIG_IGN);  // which reaps them
  while (true) pause();
}

int StartRunner(const ServeOptions& options) {
  // This is a hook, which Kata starts without the flag. Every command inherits it from here.
  ForbidNewPrivileges();
  if (options.follows_init) {
    while (!wire::spool::Has(wire::spool::kOfWorkload, wire::spool::kLive)) std::this_thread::sleep_for(10ms);
  } else {
    // By way of a child that exits, so that a hook which waits for all of its children does not wait for the runner.
    WaitFor(Spawn([&options] {
      Spawn([&options]() -> int { KeepRunner(options.tool); });
      return 0;
    }));
  }
  std::this_thread::sleep_for(std::chrono::seconds(options.hook_sleep_seconds));
  return options.hook_command.empty() ? 0 : Become({options.hook_command});
}

}  // namespace proofbox::guard
