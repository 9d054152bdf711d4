#include "guard/confine/keeper.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "guard/system/calls.h"
#include "guard/system/child.h"

namespace proofbox::guard {
namespace {

bool OwnsPidNamespace() { return getpid() == 1; }

// A child's ID cannot pass to another process until it is reaped here, so this never hits a stranger.
void KillChildren() {
  if (OwnsPidNamespace()) {
    kill(-1, SIGKILL);
    return;
  }
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = static_cast<pid_t>(ParseUnsigned(entry.path().filename().string()).value_or(0));
    siginfo_t state{};
    if (pid == 0 || waitid(P_PID, pid, &state, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) continue;
    // A group dies at one stroke, however fast it forks.
    if (const pid_t group = getpgid(pid); group > 1 && getsid(pid) != getsid(0)) kill(-group, SIGKILL);
    kill(pid, SIGKILL);
  }
}

// Each death makes this process the parent of the next generation.
void KillDescendants() {
  while (true) {
    pid_t reaped = 0;
    siginfo_t state{};
    if (waitid(P_ALL, 0, &state, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) return;
    KillChildren();
    for (int flags = __WALL; (reaped = waitpid(-1, nullptr, flags)) > 0;) flags |= WNOHANG;
    if (reaped < 0 && errno == ECHILD) return;
  }
}

std::optional<int> ReapUntil(pid_t command) {
  int status = 0;
  // Bounded, so that a stream of orphans cannot keep the deadline from being seen.
  if (waitpid(command, &status, WNOHANG) == command) return ShellStatus(status);
  for (int count = 0; count < 1024; ++count) {
    const pid_t reaped = waitpid(-1, &status, WNOHANG | __WALL);
    if (reaped == command) return ShellStatus(status);
    if (reaped <= 0) break;
  }
  return std::nullopt;
}

}  // namespace

const sigset_t& ForwardedSignals() {
  static const sigset_t kSignals = [] {
    sigset_t set;
    sigemptyset(&set);
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH}) sigaddset(&set, number);
    return set;
  }();
  return kSignals;
}

Keeper::Keeper() {
  if (!OwnsPidNamespace()) CheckedFeature(prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), "PR_SET_CHILD_SUBREAPER");
  sigset_t all;
  sigfillset(&all);
  Checked(sigprocmask(SIG_SETMASK, &all, nullptr), "sigprocmask");
  signals_ = Descriptor(Checked(signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd"));
}

std::optional<int> Keeper::Keep(pid_t command, std::optional<Duration> timeout, const Descriptor& lifeline) const {
  const Instant start = SteadyTime();
  std::optional<int> status;
  while (!(status = ReapUntil(command))) {
    const Duration left = timeout ? *timeout - Since(start) : Duration::max();
    if (left <= 0ms) break;
    std::array<pollfd, 2> waiting{{{signals_.get(), POLLIN, 0}, {lifeline.get(), POLLIN, 0}}};
    poll(waiting.data(), waiting.size(), static_cast<int>(std::min<Duration>(left, 1h).count()));
    int number = waiting[1].revents != 0 ? SIGKILL : 0;
    if (signalfd_siginfo got{}; number == 0 && read(signals_.get(), &got, sizeof got) > 0) {
      if (sigismember(&ForwardedSignals(), static_cast<int>(got.ssi_signo)) == 1)
        number = static_cast<int>(got.ssi_signo);
    }
    // The command has no group of its own at first.
    if (number != 0 && kill(-command, number) != 0) kill(command, number);
  }
  KillDescendants();
  return status;
}

}  // namespace proofbox::guard
