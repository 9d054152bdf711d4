#include "lib/api/framed_input.h"

#include <arpa/inet.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "lib/base/system.h"

namespace proofbox {
namespace {

constexpr std::size_t kLengthBytes = sizeof(std::uint32_t), kLargestInputFrame = 64 << 10;

std::size_t ReadSome(int source, char* target, std::size_t most) {
  return std::max<ssize_t>(RetryIfInterrupted([&] { return read(source, target, most); }), 0);
}

// Zero at the end of the stream, too.
std::uint32_t ReadFrameLength(int framed) {
  std::uint32_t length = 0;
  for (std::size_t have = 0, count = 0; have < kLengthBytes; have += count) {
    count = ReadSome(framed, reinterpret_cast<char*>(&length) + have, kLengthBytes - have);
    if (count == 0) return 0;
  }
  return ntohl(length);
}

}  // namespace

void SendFramedInput(int plain, int framed) {
  std::string frame(kLengthBytes + kLargestInputFrame, '\0');
  // A pipe whose reader has gone shows an error, whatever it is polled for.
  std::array<pollfd, 2> ends{{{plain, POLLIN, 0}, {framed, 0, 0}}};
  while (RetryIfInterrupted([&ends] { return poll(ends.data(), ends.size(), -1); }) > 0 && ends[1].revents == 0) {
    const std::size_t count = ReadSome(plain, frame.data() + kLengthBytes, kLargestInputFrame);
    const std::uint32_t length = htonl(count);
    std::memcpy(frame.data(), &length, kLengthBytes);
    if (!WriteAll(framed, {frame.data(), kLengthBytes + count})) return;
    if (count == 0) ends[0].fd = -1;
  }
}

void ReceiveFramedInput(int framed, int plain) {
  std::string buffer(kLargestInputFrame, '\0');
  for (std::size_t left = 0; left > 0 || (left = ReadFrameLength(framed)) > 0;) {
    const std::size_t count = ReadSome(framed, buffer.data(), std::min(left, buffer.size()));
    if (count == 0 || !WriteAll(plain, {buffer.data(), count})) return;
    left -= count;
  }
}

}  // namespace proofbox
