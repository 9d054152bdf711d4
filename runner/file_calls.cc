#include "runner/file_calls.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>

#include "guard/system/calls.h"
#include "runner/file_entry.h"
#include "runner/usage.h"
#include "runner/watch.h"
#include "runner/write_file.h"

namespace proofbox::guard {
namespace {

namespace fs = std::filesystem;
using wire::runner::FileOperation;

void PrintContent(const fs::path& path, const std::optional<wire::runner::FilePart>& part) {
  const Descriptor file = Open(path, O_RDONLY);
  if (!part) return CopyBytes(file.get(), STDOUT_FILENO);
  const auto size = static_cast<std::int64_t>(fs::file_size(path));
  std::cout << Dump({{"size", size}}) << std::endl;
  const std::int64_t start = std::clamp<std::int64_t>(part->offset < 0 ? size + part->offset : part->offset, 0, size);
  Checked(lseek(file.get(), start, SEEK_SET), "lseek");
  CopyBytes(file.get(), STDOUT_FILENO, std::clamp<std::int64_t>(part->length, 0, size - start));
}

void PrintEntry(const fs::path& path) { std::cout << Dump(DescribeFile(path)) << "\n"; }

void PrintFolder(const fs::path& folder, int depth) {
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    try {
      if (!IsDraft(entry->path().filename().native())) PrintEntry(entry->path());
    } catch (const CallError& failure) {
      if (failure.error != ENOENT) throw;  // it went while the folder was being read
    }
    if (entry.depth() + 1 >= depth || access(entry->path().c_str(), R_OK | X_OK) != 0)
      entry.disable_recursion_pending();
  }
}

void MakeParents(const fs::path& path) { fs::create_directories(path.parent_path()); }

void Run(const wire::runner::FileCall& call) {
  const fs::path path = fs::absolute(call.path);
  switch (call.operation) {
    case FileOperation::kStat:
      return PrintEntry(path);
    case FileOperation::kList:
      return PrintFolder(path, call.depth);
    case FileOperation::kRead:
      return PrintContent(path, call.part);
    case FileOperation::kWrite:
      MakeParents(path);
      WriteFileFromInput(path, call.metadata);
      return PrintEntry(path);
    case FileOperation::kMakeFolder:
      if (fs::exists(path) && !fs::is_directory(path)) throw std::system_error(ENOTDIR, std::generic_category());
      if (!fs::create_directories(path)) throw std::system_error(EEXIST, std::generic_category());
      return PrintEntry(path);
    case FileOperation::kMove:
      MakeParents(fs::absolute(call.destination));
      fs::rename(path, call.destination);
      return PrintEntry(fs::absolute(call.destination));
    case FileOperation::kWatch:
      return WatchFolder(path, call.depth > 1, call.with_entries);
    case FileOperation::kUsage:
      std::cout << Dump(MeasureUsage({"/workspace", Environment("HOME")})) << "\n";
      return;
    case FileOperation::kRemove:
      if (fs::remove_all(path) == 0) throw std::system_error(ENOENT, std::generic_category());
  }
}

}  // namespace

int RunFileCall(const wire::runner::FileCall& call) {
  int error = 0;
  try {
    Run(call);
  } catch (const CallError& failure) {
    error = failure.error;
  } catch (const std::system_error& failure) {
    error = failure.code().value();
  }
  std::cout.flush();
  if (error != 0)
    std::cerr << Cat("cannot ", NameOf(call.operation), " ", Quote(call.path), ": ", std::strerror(error), "\n");
  return error;
}

}  // namespace proofbox::guard
