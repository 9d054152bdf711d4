#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <ostream>
#include <set>

#include "cli/cluster/exec.h"
#include "cli/cluster/pod_command.h"
#include "lib/api/labels.h"
#include "lib/base/system.h"

namespace proofbox::cli {
namespace {

struct Forward {
  Descriptor listener;
  std::uint16_t local = 0, remote = 0;
};

Result<Forward> Listen(const std::string& written) {
  const auto parts = Split(written, ':');
  const auto local = parts.front().empty() ? 0 : ParseUnsigned(parts.front());
  const auto remote = ParseUnsigned(parts.back());
  if (parts.size() > 2 || !local || !remote || *remote == 0 || std::max(*local, *remote) > UINT16_MAX) {
    return Fail(Quote(written), " is not PORT, LOCAL:REMOTE or :REMOTE.");
  }
  Descriptor listener = CloseOnExec(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(*local), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int on = 1;
  if (setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(listener.get(), generic, size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), generic, &size) != 0) {
    return Fail("cannot listen on port ", *local, ": ", LastSystemError());
  }
  return Forward{std::move(listener), ntohs(address.sin_port), static_cast<std::uint16_t>(*remote)};
}

}  // namespace

// kubectl's own enters the pod's network namespace on the node, and gVisor's network is not there. So each
// connection is an exec of the guard.
int PortForward(const Kubectl& kubectl, const std::string& name, const std::vector<std::string>& ports,
                Duration timeout, const Console& console) {
  std::vector<Forward> forwards;
  std::vector<pollfd> waits;
  for (const std::string& written : ports) {
    auto forward = Listen(written);
    if (!forward) return console.Complain(forward.error());
    waits.push_back({forward->listener.get(), POLLIN});
    forwards.push_back(std::move(*forward));
  }
  CatchInterrupts();
  const auto sandbox = WaitUntilReady(kubectl, name, timeout, console);
  if (!sandbox) return console.Complain(sandbox.error());
  for (const Forward& each : forwards)
    console.out << "Forwarding from 127.0.0.1:" << each.local << " -> " << each.remote << std::endl;

  std::set<int> children;
  while (Interruption() == 0) {
    const bool any = poll(waits.data(), waits.size(), 1000) > 0;
    std::erase_if(children, [](int child) { return waitpid(child, nullptr, WNOHANG) == child; });
    for (std::size_t i = 0; any && i < waits.size(); ++i) {
      if (waits[i].revents == 0) continue;
      const Descriptor client = CloseOnExec(accept(waits[i].fd, nullptr, nullptr));
      if (client.get() < 0) continue;
      const auto child = StartInPod(kubectl, *sandbox,
                                    {.words = {kGuardProgram, "connect", Cat(forwards[i].remote)},
                                     .input = client.get(),
                                     .output = client.get()});
      child ? void(children.insert(*child)) : console.Note(child.error());
    }
  }
  for (const int child : children) kill(child, SIGTERM);
  return kExitYes;
}

}  // namespace proofbox::cli
