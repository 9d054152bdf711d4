#include "lib/evidence/baseline.h"

#include <nlohmann/json.hpp>

namespace proofbox {
namespace {

constexpr int kBaselineFormat = 1;
constexpr const char* kReported = "reported";

// It becomes part of a file's name, and may come from a cluster.
bool IsPlainWord(const std::string& word) {
  return !word.empty() &&
         std::ranges::all_of(word, [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; });
}

BaselineState ReadState(const StringMap& from) {
  return {ValueOf(from, "runtime"), ValueOf(from, "architecture"), ValueOf(from, "rights")};
}

Drift DriftOf(Verdict from, Verdict to) {
  if (from == Verdict::kEnforced) return to == Verdict::kNotChecked ? Drift::kUnjudged : Drift::kWeakened;
  // A refusal warns whoever asks for the restriction. Accepting it to no effect does not.
  const bool was_refused = from == Verdict::kAbsent || from == Verdict::kNotPermitted;
  return was_refused && to == Verdict::kNoEffect ? Drift::kWeakened : Drift::kChanged;
}

}  // namespace

std::string BaselineState::Name() const { return Lowercase(Cat(runtime, "-", architecture, "-", rights)); }

Result<Baseline> BaselineOf(const Evidence& evidence) {
  Baseline baseline{.state = ReadState(evidence.valid_for),
                    .kernel_fields = {evidence.kernel_fields.begin(), evidence.kernel_fields.end()}};
  const BaselineState& state = baseline.state;
  if (!IsPlainWord(state.runtime) || !IsPlainWord(state.architecture) || !IsPlainWord(state.rights)) {
    return Fail("the evidence does not name its runtime, architecture and rights");
  }
  for (const CheckResult& result : evidence.checks) baseline.checks[result.name] = result.verdict;
  return baseline;
}

std::string FormatBaseline(const Baseline& baseline) {
  Json checks = Json::object();
  for (const auto& [name, verdict] : baseline.checks) checks[name] = NameOf(verdict);
  const BaselineState& state = baseline.state;
  return DumpIndented(
      {{"format", kBaselineFormat},
       {"state", {{"runtime", state.runtime}, {"architecture", state.architecture}, {"rights", state.rights}}},
       {"checks", checks},
       {"kernelFields", baseline.kernel_fields}});
}

Result<Baseline> ParseBaseline(std::string_view text) {
  const auto value = ParseJson(text);
  if (!value) return Fail(value.error());
  if (At(*value, "format") != kBaselineFormat) {
    return Fail("its format is ", Quote(Dump(At(*value, "format"))), ", and this version reads format ",
                kBaselineFormat);
  }
  const Json& checks = At(*value, "checks");
  const Json& listed = At(*value, "kernelFields");
  const auto fields = StringsAt(*value, "kernelFields");
  if (!checks.is_object() || checks.empty()) return Fail("it lists no checks");
  if (!listed.is_array() || listed.size() != fields.size()) return Fail("its kernelFields is not a list of names");
  Baseline baseline{.state = ReadState(StringMapAt(*value, "state")), .kernel_fields = {fields.begin(), fields.end()}};
  for (const auto& [name, written] : checks.items()) {
    const auto verdict = FromName<Verdict>(written.is_string() ? written.get<std::string>() : "");
    if (!verdict) return Fail("what it gives for ", Quote(name), " is not a verdict");
    baseline.checks[name] = *verdict;
  }
  return baseline;
}

std::vector<Difference> Compare(const Baseline& recorded, const Baseline& now) {
  std::vector<Difference> differences;
  for (const auto& [name, was] : recorded.checks) {
    const auto found = now.checks.find(name);
    if (found == now.checks.end()) {
      differences.push_back({Drift::kDropped, name, Cat(NameOf(was)), ""});
    } else if (found->second != was) {
      differences.push_back({DriftOf(was, found->second), name, Cat(NameOf(was)), Cat(NameOf(found->second))});
    }
  }
  for (const auto& [name, verdict] : now.checks) {
    if (!recorded.checks.contains(name)) differences.push_back({Drift::kNew, name, "", Cat(NameOf(verdict))});
  }
  for (const std::string& field : recorded.kernel_fields) {
    if (!now.kernel_fields.contains(field)) differences.push_back({Drift::kDropped, field, kReported, ""});
  }
  for (const std::string& field : now.kernel_fields) {
    if (!recorded.kernel_fields.contains(field)) differences.push_back({Drift::kNew, field, "", kReported});
  }
  return differences;
}

}  // namespace proofbox
