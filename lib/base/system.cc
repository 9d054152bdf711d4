#include "lib/base/system.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <system_error>

namespace proofbox {

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Result<Pipe> OpenPipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return Fail("cannot open a pipe: ", LastSystemError());
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

Result<std::string> ReadToEnd(const Descriptor& source) {
  std::string content;
  std::array<char, 4096> buffer{};
  while (true) {
    const ssize_t count = read(source.get(), buffer.data(), buffer.size());
    if (count == 0) return content;
    if (count > 0) {
      content.append(buffer.data(), count);
    } else if (errno != EINTR) {
      return Fail(LastSystemError());
    }
  }
}

Result<std::string> ReadFile(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  auto content = file.get() < 0 ? Fail(LastSystemError()) : ReadToEnd(file);
  if (!content) return Fail("cannot read ", path, ": ", content.error());
  return content;
}

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string LastSystemError() { return std::generic_category().message(errno); }

}  // namespace proofbox
