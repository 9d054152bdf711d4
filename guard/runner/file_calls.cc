#include "guard/runner/file_calls.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>

#include "guard/runner/file_entry.h"
#include "guard/runner/usage.h"
#include "guard/runner/watch.h"
#include "guard/system/calls.h"

namespace proofbox::guard {
namespace {

namespace fs = std::filesystem;
using wire::runner::FileOperation;

constexpr mode_t kNewFileMode = 0666;

void Copy(int source, int target) {
  std::vector<char> buffer(1 << 18);
  while (const ssize_t count = Checked(TEMP_FAILURE_RETRY(read(source, buffer.data(), buffer.size())), "read")) {
    if (!WriteAll(target, {buffer.data(), static_cast<std::size_t>(count)})) throw CallError("write");
  }
}

void PrintEntry(const fs::path& path) { std::cout << Dump(DescribeFile(path)) << "\n"; }

void PrintFolder(const fs::path& folder, int depth) {
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    try {
      PrintEntry(entry->path());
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
      return Copy(Open(path, O_RDONLY).get(), STDOUT_FILENO);
    case FileOperation::kWrite:
      MakeParents(path);
      Copy(STDIN_FILENO, Open(path, O_WRONLY | O_CREAT | O_TRUNC, kNewFileMode).get());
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
      return WatchFolder(path, call.depth > 1);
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
