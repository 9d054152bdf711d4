#include "lib/api/evidence.h"

#include <nlohmann/json.hpp>

namespace proofbox {

std::string CheckResult::ToString() const { return Cat(name, " is ", NameOf(verdict), ": ", detail); }

Json ToJson(const CheckResult& result) {
  return {{"name", result.name},
          {"verdict", NameOf(result.verdict)},
          {"method", NameOf(result.method)},
          {"required", result.required},
          {"detail", result.detail}};
}

Json ToJson(const Evidence& evidence) {
  Json checks = Json::array();
  for (const CheckResult& result : evidence.checks) checks.push_back(ToJson(result));
  return {{"checkedAt", evidence.checked_at},
          {"validFor", evidence.valid_for},
          {"checks", checks},
          {"kernelFields", evidence.kernel_fields}};
}

CheckResult ReadCheckResult(const Json& value) {
  return {.name = TextAt(value, "name"),
          .verdict = FromName<Verdict>(TextAt(value, "verdict")).value_or(Verdict::kNotChecked),
          .method = FromName<Method>(TextAt(value, "method")).value_or(Method::kReadback),
          .required = IsTrueAt(value, "required"),
          .detail = TextAt(value, "detail")};
}

Evidence ReadEvidence(const Json& value) {
  Evidence evidence{.checked_at = TextAt(value, "checkedAt"),
                    .valid_for = StringMapAt(value, "validFor"),
                    .kernel_fields = StringsAt(value, "kernelFields")};
  for (const Json& result : ListAt(value, "checks")) evidence.checks.push_back(ReadCheckResult(result));
  return evidence;
}

}  // namespace proofbox
