#include "guard/tools/streams.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <vector>

#include "guard/system/calls.h"
#include "guard/system/child.h"

namespace proofbox::guard {
namespace {

int CopyInputTo(const Descriptor& target) {
  std::vector<char> buffer(1 << 16);
  for (ssize_t count = 0; (count = read(STDIN_FILENO, buffer.data(), buffer.size())) > 0;) {
    if (!WriteAll(target.get(), {buffer.data(), static_cast<std::size_t>(count)})) break;
  }
  return 0;
}

}  // namespace

void KeepOnlyStandardStreams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    struct stat status {};
    // One that is closed would be taken by the next file that opens.
    if (fstat(stream, &status) != 0) Checked(open("/dev/null", O_RDWR), "open /dev/null");
    if (S_ISDIR(status.st_mode)) throw std::runtime_error(Cat("descriptor ", stream, " is a folder"));
  }
  if (close_range(STDERR_FILENO + 1, ~0U, 0) == 0) return;
  std::vector<int> open_now;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    open_now.push_back(std::stoi(entry.path().filename()));
  }
  for (const int descriptor : open_now) {
    if (descriptor > STDERR_FILENO) close(descriptor);
  }
}

std::optional<pid_t> PipeFileInput() {
  struct stat status {};
  if (fstat(STDIN_FILENO, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  Pipe pipe = MakePipe();
  const pid_t filler = Spawn([&pipe] {
    pipe.read_end = Descriptor();
    return CopyInputTo(pipe.write_end);
  });
  Checked(dup2(pipe.read_end.get(), STDIN_FILENO), "dup2");
  return filler;
}

}  // namespace proofbox::guard
