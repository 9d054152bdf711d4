#include "guard/system/calls.h"

#include <fcntl.h>
#include <unistd.h>

namespace proofbox::guard {

CallError::CallError(std::string_view call)
    : std::runtime_error(Cat(call, ": ", LastSystemError())),
      error(errno),
      unknown_to_kernel(error == ENOSYS || error == EOPNOTSUPP || error == ENOPROTOOPT) {}

long CheckedFeature(long result, std::string_view call) {
  if (result >= 0) return result;
  CallError failure(call);
  failure.unknown_to_kernel |= failure.error == EINVAL;
  throw failure;
}

int ErrorOf(long result) { return result < 0 ? errno : 0; }

Descriptor Open(const std::string& path, int flags, mode_t mode) {
  const std::string call = "open " + path;
  return Descriptor(Checked(open(path.c_str(), flags | O_CLOEXEC, mode), call));
}

Pipe MakePipe() {
  auto pipe = OpenPipe();
  if (!pipe) throw CallError("pipe");
  return std::move(*pipe);
}

int TryToOpen(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return ErrorOf(file.get());
}

void WriteTo(const std::string& path, std::string_view text) {
  const std::string call = "write " + path;
  const Descriptor file = Open(path, O_WRONLY);
  Checked(write(file.get(), text.data(), text.size()), call);
}

}  // namespace proofbox::guard
