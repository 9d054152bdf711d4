#include "guard/runner/usage.h"

#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <thread>

#include "lib/base/clock.h"
#include "lib/base/system.h"

namespace proofbox::guard {
namespace {

namespace fs = std::filesystem;

constexpr Duration kSampleTime = 100ms;

struct Totals {
  std::map<std::string, std::uint64_t> ticks;  // by process
  std::uint64_t pages = 0;
};

// By process, since /proc/stat and /proc/meminfo are the node's under runc, and gVisor leaves the first empty.
Totals ReadProcesses() {
  constexpr std::size_t kUserTime = 11, kSystemTime = 12, kResident = 21;  // counted from the field after the name
  Totals totals;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    const std::string pid = entry.path().filename();
    const std::string line = ParseUnsigned(pid) ? ReadFile(entry.path() / "stat").value_or("") : "";
    const auto fields = Split(Trim(std::string_view(line).substr(line.rfind(')') + 1)), ' ');
    if (fields.size() <= kResident || pid == Cat(getpid())) continue;
    const auto number = [&fields](std::size_t index) { return ParseUnsigned(fields[index]).value_or(0); };
    totals.ticks[pid] = number(kUserTime) + number(kSystemTime);
    totals.pages += number(kResident);
  }
  return totals;
}

std::uint64_t SizeOfFilesIn(const std::string& folder) {
  std::uint64_t bytes = 0;
  std::error_code stopped, unreadable;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, stopped), end;
       !stopped && entry != end; entry.increment(stopped)) {
    if (!fs::is_regular_file(entry->symlink_status(unreadable))) continue;
    if (const auto size = entry->file_size(unreadable); !unreadable) bytes += size;
  }
  return bytes;
}

}  // namespace

Json MeasureUsage(const std::vector<std::string>& folders) {
  const Instant began = SteadyTime();
  Totals before = ReadProcesses();
  std::this_thread::sleep_for(kSampleTime);
  const std::chrono::duration<double> elapsed = SteadyTime() - began;
  const Totals after = ReadProcesses();
  std::uint64_t ticks = 0, file_bytes = 0;
  for (const auto& [pid, count] : after.ticks) ticks += count - std::min(count, before.ticks[pid]);
  for (const std::string& folder : folders) file_bytes += SizeOfFilesIn(folder);
  Json usage;
  usage["cores"] = static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK)) / elapsed.count();
  usage["memory_bytes"] = after.pages * sysconf(_SC_PAGESIZE);
  usage["file_bytes"] = file_bytes;
  return usage;
}

}  // namespace proofbox::guard
