#include "archiver/ask_container.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/system.h"
#include "lib/wire/workspace.h"

namespace proofbox::archiver {
namespace {

// The answer is the workload's, which must not hold a place in the store for ever.
constexpr Duration kLongestWait = 10min, kBetweenHeartbeats = 5s;

// lib/io has the same, and would double the size of this program.
Descriptor ConnectToContainer() {
  const std::string_view name = wire::spool::kSocketName;
  sockaddr_un address{AF_UNIX};
  name.copy(&address.sun_path[1], name.size());
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
  Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) return {};
  return connection;
}

}  // namespace

std::optional<Result<>> AskContainer(const std::string& request, const std::function<Result<>()>& while_waiting) {
  const Descriptor container = ConnectToContainer();
  const std::string line = request + "\n";
  if (send(container.get(), line.data(), line.size(), MSG_NOSIGNAL) < 0) return std::nullopt;
  pollfd answered{container.get(), POLLIN};
  for (const Instant began = SteadyTime(); poll(&answered, 1, kBetweenHeartbeats.count()) <= 0;) {
    if (Since(began) > kLongestWait) return Fail("its container has not answered for ten minutes");
    if (auto going_on = while_waiting(); !going_on) return going_on;
  }
  std::string answer(wire::workspace::kLongestLine / 2, '\0');
  answer.resize(std::max<ssize_t>(read(container.get(), answer.data(), answer.size()), 0));
  if (answer.empty()) return Fail(kNoAnswer);
  if (Trim(answer) == wire::workspace::kDone) return Result<>();
  std::erase_if(answer, [](char each) { return each < ' ' || each > '~'; });
  return Fail("in its container: ", answer);
}

}  // namespace proofbox::archiver
