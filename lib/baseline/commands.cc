#include "lib/baseline/commands.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>

#include "lib/base/clock.h"
#include "lib/base/system.h"
#include "lib/evidence/baseline.h"
#include "lib/evidence/report.h"

namespace proofbox::baseline {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestFile = 1 << 20;

struct Comparison {
  std::string file;
  Baseline now;
  bool recorded = false;
  std::vector<Difference> differences;
};

Result<Comparison> CompareWithFile(const std::string& folder, const Result<Evidence>& evidence) {
  const auto now = evidence.and_then(BaselineOf);
  if (!now) return Fail(now.error());
  const std::string file = fs::path(folder) / (now->state.Name() + ".json");
  if (access(file.c_str(), F_OK) != 0 && errno == ENOENT) return Comparison{file, *now, false, Compare({}, *now)};
  const auto recorded = ReadFile(file, kLargestFile).and_then(ParseBaseline);
  if (!recorded) return Fail(file, " is not a baseline: ", recorded.error());
  if (recorded->state != now->state) {
    return Fail("the header of ", file, " says ", Quote(recorded->state.Name()), ", which its name does not");
  }
  return Comparison{file, *now, true, Compare(*recorded, *now)};
}

std::string Describe(const std::vector<Difference>& differences) {
  if (differences.empty()) return "";
  Rows rows = {{"KEY", "DRIFT", "BASELINE", "NOW"}};
  for (const auto& [drift, key, from, to] : differences) {
    rows.push_back({key, Cat(NameOf(drift)), from.empty() ? "-" : from, to.empty() ? "-" : to});
  }
  return FormatTable(rows);
}

int NotChecked(const Terminal& terminal, const std::string& why) {
  terminal.out << "NOT CHECKED: " << why << "\n";
  return kExitNotChecked;
}

bool TypesBack(const Difference& loss, const Terminal& terminal) {
  terminal.out << loss.key << " is " << NameOf(loss.drift) << ". Type its name to accept that: " << std::flush;
  std::string answer;
  return std::getline(terminal.in, answer) && Trim(answer) == loss.key;
}

// The history comes first, so that no change can lack its entry.
Result<> Record(const std::string& folder, const Comparison& comparison, const Evidence& evidence) {
  Json changes = Json::array();
  for (const auto& [drift, key, from, to] : comparison.differences) {
    changes.push_back({{"key", key}, {"drift", NameOf(drift)}, {"from", from}, {"to", to}});
  }
  const Json entry = {{"time", FormatTime(WallTime())},
                      {"state", comparison.now.state.Name()},
                      {"kernelRelease", ValueOf(evidence.valid_for, "kernelRelease")},
                      {"changes", changes}};
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  const std::string path = fs::path(folder) / "history.jsonl";
  const Descriptor history(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644));
  if (history.get() < 0) return Fail("cannot write ", path, ": ", LastSystemError());
  const off_t length = lseek(history.get(), 0, SEEK_END);
  auto written = WriteAll(history.get(), Dump(entry) + "\n")
                     .map_error([&path](const std::string& why) { return Cat("cannot write ", path, ": ", why); })
                     .and_then([&] { return ReplaceFile(comparison.file, FormatBaseline(comparison.now)); });
  if (!written) fs::resize_file(path, length, ignored);
  return written;
}

}  // namespace

Terminal StandardTerminal() { return {std::cin, std::cout, isatty(STDIN_FILENO) == 1}; }

int Check(const std::string& folder, const Result<Evidence>& evidence, const Terminal& terminal) {
  const auto comparison = CompareWithFile(folder, evidence);
  if (!comparison) return NotChecked(terminal, comparison.error());
  if (!comparison->recorded) {
    return NotChecked(terminal, Cat("there is no ", comparison->file, ". Record this state with `baseline update`."));
  }
  terminal.out << Describe(comparison->differences);
  Drift worst = Drift::kNew;
  for (const Difference& difference : comparison->differences) worst = std::max(worst, difference.drift);
  if (worst >= Drift::kWeakened) {
    terminal.out << "FAILED: this is weaker than " << comparison->file << "\n";
    return kExitFailed;
  }
  if (worst == Drift::kUnjudged) return NotChecked(terminal, "a check that was Enforced could not judge");
  if (!comparison->differences.empty()) terminal.out << "WARNING: the baseline is behind. Run `baseline update`.\n";
  terminal.out << "PASSED: nothing is weaker than " << comparison->file << "\n";
  return kExitPassed;
}

int Update(const std::string& folder, const Result<Evidence>& evidence, const Terminal& terminal) {
  const auto stop = [&terminal](const std::string& why, int status) {
    terminal.out << "Nothing was written: " << why << "\n";
    return status;
  };
  if (!terminal.interactive) return stop("a person must run this, at a terminal.", kExitNotChecked);
  const auto comparison = CompareWithFile(folder, evidence);
  if (!comparison) return stop(comparison.error(), kExitNotChecked);
  if (comparison->differences.empty()) return stop(comparison->file + " is up to date.", kExitPassed);
  terminal.out << Describe(comparison->differences);
  for (const Difference& difference : comparison->differences) {
    if (difference.is_loss() && !TypesBack(difference, terminal)) {
      return stop(difference.key + " was not accepted.", kExitFailed);
    }
  }
  if (const auto recorded = Record(folder, *comparison, *evidence); !recorded)
    return stop(recorded.error(), kExitNotChecked);
  terminal.out << "Wrote " << comparison->file << "\n";
  return kExitPassed;
}

}  // namespace proofbox::baseline
