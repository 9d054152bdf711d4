#include "lib/policy/read/rules.h"

#include <set>

#include "lib/policy/read/least_privilege.h"
#include "lib/policy/read/values.h"

namespace proofbox::policy {
namespace {

constexpr std::uint16_t kDefaultPort = 443;

Result<PathPattern> ReadPattern(const Field& field, RuleKind kind) {
  if (kind == RuleKind::kDeny && field.Text().find(';') != std::string::npos) {
    return Fail("a deny ignores ;parameters, so it cannot name one. Remove it.");
  }
  return PathPattern::Parse(field.Text());
}

void ReadHttp(const Field& entry, RuleKind kind, std::vector<HttpMatch>& into) {
  RejectIfEmpty(entry["methods"]);
  RejectIfEmpty(entry["paths"]);
  Methods methods = entry["methods"].present() ? 0 : EveryMethod();
  if (methods != 0 && kind == RuleKind::kPolicyAllow) {
    entry["methods"].Reject(rule::kInvalidValue, "is required. Name them one by one, such as [GET].");
  }
  for (const Methods each : ReadEach(entry["methods"], [](const Field& item) { return ParseMethod(item.Text()); })) {
    methods |= each;
  }
  if (!entry["paths"].present()) into.push_back({methods, Rule().Requests().front().path});
  for (PathPattern& path : ReadEach(entry["paths"], [kind](const Field& item) { return ReadPattern(item, kind); })) {
    into.push_back({methods, std::move(path)});
  }
}

// A boundary is a ceiling, so one that says nothing of the protocol allows the widest that its rule can have.
Protocol ReadProtocol(const Field& field, RuleKind kind) {
  const bool has_http = field["http"].present();
  const Protocol unsaid = kind == RuleKind::kBoundaryAllow && !has_http ? Protocol::kTcp : Protocol::kHttp;
  const Protocol protocol = FromName<Protocol>(field["protocol"].Text()).value_or(unsaid);
  if (protocol != Protocol::kHttp && has_http) {
    field["protocol"].Reject(rule::kInvalidValue, "with ", NameOf(protocol),
                             " no request is read, so http rules cannot apply. Remove one of the two.");
  }
  return protocol;
}

Rule ReadRule(const Field& field, RuleKind kind) {
  const auto inspect = [kind](const Field& item, const auto& value) {
    if (kind == RuleKind::kPolicyAllow) CheckLeastPrivilege(item, value);
  };
  for (const char* list : {"ports", "http", "allowedCIDRs"}) RejectIfEmpty(field[list]);
  Rule read{.name = field["name"].Text().empty() ? field.path() : field["name"].Text(),
            .field = field.path(),
            .hosts = ReadEach(field["hosts"], ReadHost, inspect),
            .ports = ReadEach(field["ports"], ReadPort, inspect),
            .allowed_cidrs = ReadEach(field["allowedCIDRs"], ReadRange, inspect),
            .credential = field["allowCredentials"].IsTrue() ? kAnyCredential : field["credential"].Text(),
            .protocol = ReadProtocol(field, kind)};
  if (!field["ports"].present() && kind != RuleKind::kDeny) read.ports = {kDefaultPort};
  for (const Field& entry : field["http"].Items()) ReadHttp(entry, kind, read.http);
  return read;
}

}  // namespace

std::vector<Rule> ReadRules(const Field& list, RuleKind kind) {
  std::vector<Rule> rules;
  std::set<std::string> names;
  for (const Field& field : list.Items()) {
    Rule read = ReadRule(field, kind);
    if (!names.insert(read.name).second) {
      field["name"].Reject(rule::kInvalidValue, Quote(read.name), " is used twice. Rename one.");
    }
    if (!field.IsMalformed()) rules.push_back(std::move(read));
  }
  return rules;
}

}  // namespace proofbox::policy
