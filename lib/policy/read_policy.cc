#include <nlohmann/json.hpp>

#include "lib/policy/addresses.h"
#include "lib/policy/least_privilege.h"
#include "lib/policy/policy.h"
#include "lib/policy/shape.h"
#include "lib/policy/tools.h"

namespace proofbox::policy {
namespace {

constexpr std::uint16_t kDefaultPort = 443;

Result<HostPattern> ReadHost(const Field& field) { return HostPattern::Parse(field.Text()); }

Result<std::uint16_t> ReadPort(const Field& field) {
  const std::int64_t port = field.Integer().value_or(0);
  if (port < 1 || port > UINT16_MAX) return Fail("must be a port, from 1 to 65535.");
  return static_cast<std::uint16_t>(port);
}

Result<IpRange> ReadRange(const Field& field) {
  const auto range = IpRange::Parse(field.Text());
  if (!range) return Fail(Quote(field.Text()), R"( is not a CIDR. Write it like "10.20.0.0/24".)");
  return Unwrap(*range);
}

Result<Isolation> ReadIsolation(const Field& field) { return FromName<Isolation>(field.Text()).value(); }

template <class T>
std::vector<T> ReadList(const Field& list, Result<T> (*read)(const Field&)) {
  if (list.present() && list.Items().empty()) {
    list.Reject(rule::kInvalidValue, "must not be empty. Fill it or remove it.");
  }
  std::vector<T> values;
  for (const Field& item : list.Items()) {
    auto value = read(item);
    if (!value) {
      item.Reject(rule::kInvalidValue, value.error());
      continue;
    }
    CheckLeastPrivilege(item, *value);
    values.push_back(std::move(*value));
  }
  return values;
}

EgressRule ReadRule(const Field& field) {
  EgressRule read{.name = field["name"].present() ? field["name"].Text() : field.path(),
                  .hosts = ReadList(field["hosts"], ReadHost),
                  .ports = ReadList(field["ports"], ReadPort),
                  .allowed_cidrs = ReadList(field["allowedCIDRs"], ReadRange)};
  if (!field["ports"].present()) read.ports = {kDefaultPort};
  return read;
}

}  // namespace

Policy ReadPolicy(const Field& spec) {
  Policy policy;
  if (!spec.present()) return policy;
  // A value of the wrong type has its finding already, and would get a second one below.
  if (!CheckShape(spec, "SandboxPolicy")) return policy;
  if (const auto listed = ReadList(spec["isolation"], ReadIsolation); !listed.empty()) {
    policy.isolation = {listed.begin(), listed.end()};
  }
  std::set<std::string> names;
  for (const Field& field : spec["egress"].Items()) {
    policy.egress.push_back(ReadRule(field));
    if (const std::string& name = policy.egress.back().name; !names.insert(name).second) {
      field["name"].Reject(rule::kInvalidValue, Quote(name), " is used twice. Rename one.");
    }
  }
  policy.tools = ReadTools(spec["tools"]);
  policy.verification = ReadVerification(spec["verification"]);
  return policy;
}

Result<Policy> ParsePolicy(std::string_view spec, const Waivers& waivers) {
  const auto value = ParseJson(spec);
  if (!value) return Fail(value.error());
  Findings findings;
  Policy policy = ReadPolicy(Field(*value, "spec", findings));
  Waive(findings, waivers);
  if (!findings.empty()) return Fail(Describe(findings));
  return policy;
}

}  // namespace proofbox::policy
