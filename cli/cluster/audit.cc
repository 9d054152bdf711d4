#include "cli/cluster/audit.h"

#include <nlohmann/json.hpp>
#include <ostream>

#include "lib/api/labels.h"

namespace proofbox::cli {
namespace {

// It comes from the sandbox, and must not drive the terminal.
std::string Printable(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

std::vector<std::string> RowOf(const Json& line) {
  const std::string target = Cat(TextAt(line, "host"), ":", IntegerAt(line, "port"), TextAt(line, "path"));
  const std::string outcome = Cat(line.contains("status") ? Cat(IntegerAt(line, "status"), " ") : "",
                                  TextAt(line, line.contains("reason") ? "reason" : "rule"));
  return {Printable(TextAt(line, "time").substr(0, sizeof "2000-01-01T00:00:00" - 1) + "Z"),
          Printable(TextAt(line, "decision")),
          line.contains("host") ? Printable(Cat(TextAt(line, "method"), " ", target)) : "-",
          Cat(IntegerAt(line, "bytesOut")),
          Cat(IntegerAt(line, "bytesIn")),
          Printable(outcome)};
}

}  // namespace

Result<std::vector<Json>> ReadAudit(const Kubectl& kubectl, const Sandbox& sandbox) {
  if (sandbox.status.pod_name.empty()) return Fail("Sandbox ", Quote(sandbox.meta.key.name), " has no pod.");
  const auto text = kubectl.Output(
      {"logs", Cat("--selector=", label::kRole, "=", role::kSupervisor), "--tail=-1", "--ignore-errors"});
  if (!text) return Fail(text.error());
  std::vector<Json> lines;
  for (const std::string_view each : Split(*text, '\n')) {
    if (each.find(sandbox.status.pod_name) == std::string_view::npos) continue;
    const auto line = ParseJson(each);
    if (line && line->contains("decision") && TextAt(*line, "pod") == sandbox.status.pod_name) lines.push_back(*line);
  }
  std::ranges::stable_sort(lines, {}, [](const Json& line) { return TextAt(line, "time"); });
  return lines;
}

int ShowAudit(const Kubectl& kubectl, const std::string& name, bool denied_only, const Console& console) {
  auto lines =
      kubectl.GetSandbox(name).and_then([&kubectl](const Sandbox& sandbox) { return ReadAudit(kubectl, sandbox); });
  if (!lines) return console.Complain(lines.error());
  std::erase_if(*lines,
                [denied_only](const Json& line) { return denied_only && TextAt(line, "decision") != "denied"; });
  Rows rows = {{"TIME", "DECISION", "REQUEST", "OUT", "IN", "OUTCOME"}};
  for (const Json& line : *lines) rows.push_back(RowOf(line));
  if (console.json) {
    console.out << Json{{"decisions", *lines}}.dump(2, ' ', true, Json::error_handler_t::replace) << "\n";
  } else if (lines->empty()) {
    console.Note("the supervisors' logs have nothing of that kind.");
  } else {
    console.out << FormatTable(rows);
  }
  return kExitYes;
}

}  // namespace proofbox::cli
