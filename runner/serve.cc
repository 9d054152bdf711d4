#include "runner/serve.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "guard/confine/privileges.h"
#include "guard/persistent_listener.h"
#include "guard/system/calls.h"
#include "guard/system/child.h"
#include "guard/tools/program.h"
#include "lib/base/crypto.h"
#include "lib/io/local_socket.h"
#include "lib/io/quota.h"
#include "runner/client.h"

namespace proofbox::guard {
namespace {

constexpr Duration kPauseBeforeRestart = 100ms;

// The kubelet waits until nothing holds the hook's streams.
void LeaveHook() {
  setsid();
  const Descriptor nothing = Open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing.get(), stream);
}

int Serve(const std::string& tool) {
  setsid();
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

// Returns once no runner is listening.
void AwaitEndOfRunner() {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length =
      std::string_view(wire::runner::kSocketName).copy(&address.sun_path[1], sizeof address.sun_path - 1);
  while (true) {
    const Descriptor runner(socket(AF_UNIX, SOCK_STREAM, 0));
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
    if (connect(runner.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) return;
    std::ignore = ReadToEnd(runner, wire::runner::kLargestReply);
    std::this_thread::sleep_for(kPauseBeforeRestart);
  }
}

// The runner is a process like the workload's own, which `pkill` or the kernel may pick. Its parent starts another.
[[noreturn]] void KeepRunner(const std::string& tool) {
  LeaveHook();
  while (true) {
    AwaitEndOfRunner();
    try {
      WaitFor(Spawn([&tool] { return Serve(tool); }));
    } catch (const CallError&) {  // the container has too many processes for now
    }
    std::this_thread::sleep_for(kPauseBeforeRestart);
  }
}

}  // namespace

void Idle(bool keeps_runner, const std::string& tool) {
  std::signal(SIGTERM, [](int) { _exit(0); });
  sigset_t child_ended;
  sigemptyset(&child_ended);
  sigaddset(&child_ended, SIGCHLD);
  sigprocmask(SIG_BLOCK, &child_ended, nullptr);
  // A container's first process inherits the hook's keeper, and so hears when that is killed.
  for (pid_t keeper = 0; true;) {
    if (sigwaitinfo(&child_ended, nullptr) < 0) continue;
    bool was_killed = false;
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      was_killed = was_killed || WIFSIGNALED(status);
      if (ended == keeper) keeper = 0;
    }
    if (!keeps_runner || !was_killed || keeper > 0 || (keeper = fork()) != 0) continue;
    std::signal(SIGTERM, SIG_DFL);
    KeepRunner(tool);
  }
}

int StartRunner(const ServeOptions& options) {
  // This is a hook, which Kata starts without the flag. Every command inherits it from here.
  ForbidNewPrivileges();
  // By way of a child that exits, so that a hook which waits for all of its children does not wait for the runner.
  WaitFor(Spawn([&options] {
    Spawn([&options]() -> int { KeepRunner(options.tool); });
    return 0;
  }));
  std::this_thread::sleep_for(std::chrono::seconds(options.hook_sleep_seconds));
  return options.hook_command.empty() ? 0 : Become({options.hook_command});
}

}  // namespace proofbox::guard
