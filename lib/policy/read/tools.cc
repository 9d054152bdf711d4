#include "lib/policy/read/tools.h"

#include <algorithm>
#include <set>

#include "lib/api/labels.h"
#include "lib/base/system.h"
#include "lib/base/units.h"

namespace proofbox::policy {
namespace {

constexpr Duration kShortestInterval = 1s;
constexpr Duration kLongestInterval = 1h;

std::string ReadPath(const Field& field, bool writable) {
  const std::string written = field.Text();
  std::vector<std::string_view> segments = Split(written, '/');
  std::erase_if(segments, [](std::string_view segment) { return segment.empty() || segment == "."; });
  std::string path = "/" + Join(segments, "/");
  if (written.find('\0') != std::string::npos) {
    field.Reject(rule::kInvalidValue, Quote(written), " holds a NUL character.");
  } else if (!written.starts_with('/') || std::ranges::count(segments, "..") > 0) {
    field.Reject(rule::kWritableSystem, Quote(written),
                 R"( could lead anywhere. Write an absolute path without "..".)");
  } else if (writable && IsSystemPath(path)) {
    field.Reject(rule::kWritableSystem, "a tool that can write ", Quote(written),
                 R"( can undo its own restrictions. Name the folders that it works in, such as "/workspace".)");
  } else if (IsWithin(path, "/proc")) {
    field.Reject(rule::kInvalidValue, "a tool sees its own part of /proc and never its caller's. Remove it.");
  }
  return path;
}

std::vector<std::string> ReadPaths(const Field& list, bool writable) {
  std::vector<std::string> paths;
  for (const Field& item : list.Items()) paths.push_back(ReadPath(item, writable));
  return paths;
}

std::optional<std::uint64_t> ReadBytes(const Field& field) {
  if (!field.present()) return std::nullopt;
  const auto bytes = ParseBytes(field.Integer() ? Cat(*field.Integer()) : field.Text());
  if (bytes.value_or(0) == 0) field.Reject(rule::kInvalidValue, "must be a size above zero, such as 512Mi.");
  return bytes;
}

ToolLimits ReadLimits(const Field& field) {
  ToolLimits limits{.memory = ReadBytes(field["memory"]),
                    .file_size = ReadBytes(field["fileSize"]),
                    .timeout = ReadDuration(field["timeout"])};
  if (const auto cpu_time = ReadDuration(field["cpuTime"])) {
    if (*cpu_time % 1s != 0s)
      field["cpuTime"].Reject(rule::kInvalidValue, "must be whole seconds: the kernel counts no finer.");
    limits.cpu_seconds = *cpu_time / 1s;
  }
  if (const auto processes = field["processes"].Integer()) {
    if (*processes < 1 || *processes > INT32_MAX)
      field["processes"].Reject(rule::kInvalidValue, "must be from 1 to ", INT32_MAX, ".");
    limits.processes = *processes;
  }
  return limits;
}

bool IsPlainName(const std::string& name) {
  return name.size() <= 63 && !name.starts_with('-') && std::ranges::all_of(name, [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '+';
         });
}

}  // namespace

bool IsSystemPath(std::string_view path) {
  return path == "/" || IsWithin(path, "/proc") || IsWithin(path, "/sys") || IsWithin(path, kGuardFolder);
}

std::vector<Tool> ReadTools(const Field& list) {
  std::vector<Tool> tools;
  std::set<std::string> names;
  for (const Field& field : list.Items()) {
    const std::string name = field["name"].Text();
    if (!IsPlainName(name)) {
      field["name"].Reject(rule::kInvalidValue,
                           "must be up to 63 letters, digits and -_.+, and not start with a hyphen.");
    }
    if (!names.insert(name).second)
      field["name"].Reject(rule::kInvalidValue, Quote(name), " is used twice. Rename one.");
    tools.push_back({.name = name,
                     .read = ReadPaths(field["read"], false),
                     .write = ReadPaths(field["write"], true),
                     .system_paths = !field["systemPaths"].IsFalse(),
                     .network = FromName<ToolNetwork>(field["network"].Text()).value_or(ToolNetwork::kNone),
                     .limits = ReadLimits(field["limits"])});
  }
  return tools;
}

std::optional<Duration> ReadDuration(const Field& field) {
  if (!field.present()) return std::nullopt;
  const auto duration = ParseDuration(field.Text());
  if (duration > 0s) return duration;
  field.Reject(rule::kInvalidValue, "must be a duration above zero, such as 30s or 5m.");
  return std::nullopt;
}

std::optional<Duration> ReadInterval(const Field& field) {
  const auto interval = ReadDuration(field);
  if (interval && (*interval < kShortestInterval || *interval > kLongestInterval)) {
    field.Reject(rule::kInvalidValue, "must be from 1s to 1h.");
  }
  return interval;
}

CheckNames ReadCheckNames(const Field& list) {
  CheckNames names;
  for (const Field& item : list.Items()) {
    if (!check::IsKnown(item.Text())) {
      item.Reject(rule::kInvalidValue, Quote(item.Text()), " is not a check. Choose from: ", check::Names(), ".");
    }
    names.insert(item.Text());
  }
  return names;
}

VerificationRules ReadVerification(const Field& field) {
  const VerificationRules defaults;
  const auto read_up_to = [](const Field& given, Duration most) {
    const auto duration = ReadDuration(given);
    if (duration > most) given.Reject(rule::kInvalidValue, "must be at most ", FormatDuration(most), ".");
    return duration;
  };
  const Duration interval = ReadInterval(field["interval"]).value_or(defaults.interval), trust = 3 * interval;
  const auto stale_after = read_up_to(field["staleAfter"], 3 * kLongestInterval);
  if (stale_after && *stale_after < trust)
    field["staleAfter"].Reject(rule::kInvalidValue, "must be at least three intervals, ", FormatDuration(trust), ".");
  return {.require = ReadCheckNames(field["require"]),
          .interval = interval,
          .on_breach = FromName<OnBreach>(field["onBreach"].Text()).value_or(defaults.on_breach),
          .on_stale = FromName<OnStale>(field["onStale"].Text()).value_or(defaults.on_stale),
          .stale_after = stale_after.value_or(std::max(defaults.stale_after, trust)),
          .save_timeout = read_up_to(field["saveTimeout"], 10min).value_or(defaults.save_timeout)};
}

Requirements RequirementsOf(const Tool& tool) {
  Requirements needs{{check::kSeccompFilter}, true};
  if (tool.limits.memory) needs.checks.insert(check::kRlimitMemory);
  if (tool.limits.cpu_seconds) needs.checks.insert(check::kRlimitCpu);
  if (tool.limits.processes) needs.checks.insert(check::kRlimitProcesses);
  if (tool.limits.file_size) needs.checks.insert(check::kRlimitFileSize);
  if (tool.limits.timeout) needs.checks.insert(check::kTimeout);
  return needs;
}

Requirements RequirementsOf(const std::vector<Tool>& tools, const VerificationRules& verification) {
  Requirements needs{verification.require, !tools.empty()};
  for (const Tool& tool : tools) needs.checks.merge(RequirementsOf(tool).checks);
  return needs;
}

}  // namespace proofbox::policy
