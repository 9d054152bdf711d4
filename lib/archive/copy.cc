#include "lib/archive/copy.h"

#include <unistd.h>

#include <filesystem>

#include "lib/archive/archive.h"
#include "lib/base/system.h"

namespace proofbox::archive {
namespace {

namespace fs = std::filesystem;

// The sender's own name for it is never used, since a sandbox could choose one that the receiver would regret.
constexpr const char* kTreeName = "copy";

}  // namespace

Result<> SendCopy(const std::string& source, int output) {
  return Pack({{kTreeName, source}}, UINT64_MAX, [output](std::string_view bytes) { return WriteAll(output, bytes); });
}

Result<> ReceiveCopy(int input, const std::string& destination, const std::string& name) {
  std::error_code missing;
  const fs::path folder = fs::canonical(destination + "/.", missing);
  if (missing && destination.ends_with('/')) return Fail(Quote(destination), " is not a folder");
  const std::string path = missing ? fs::path(destination) : name.empty() ? folder : folder / name;
  return Unpack({{kTreeName, path}}, Fidelity::kCopy, SourceOf(input));
}

Result<> CopyLocally(const std::string& source, const std::string& destination, const std::string& name) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> packed(std::tmpfile(), std::fclose);
  if (!packed) return Fail("cannot make a temporary file: ", LastSystemError());
  const int file = fileno(packed.get());
  return SendCopy(source, file).and_then([&] {
    lseek(file, 0, SEEK_SET);
    return ReceiveCopy(file, destination, name);
  });
}

std::string NameOfCopy(std::string source) {
  while (source.ends_with('/')) source.pop_back();
  const std::string name = fs::path(source).filename();
  return name == "." || name == ".." ? "" : name;
}

}  // namespace proofbox::archive
