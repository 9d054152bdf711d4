#include "lib/policy/read/values.h"

#include <algorithm>

#include "lib/policy/match/addresses.h"

namespace proofbox::policy {
namespace {

void CheckLabelKey(const Field& field, std::string_view key) {
  const auto slash = key.find('/');
  const std::string_view prefix = key.substr(0, slash);
  const bool prefix_fits =
      slash == std::string_view::npos || (IsName(prefix, "-.", 253) && Lowercase(prefix) == prefix);
  if (!prefix_fits || !IsName(key.substr(slash + 1), "-_.", 63)) {
    field.Reject(rule::kInvalidValue, Quote(key), " is not a label's key.");
  }
}

void CheckLabelValue(const Field& field) {
  if (!field.Text().empty() && !IsName(field.Text(), "-_.", 63)) {
    field.Reject(rule::kInvalidValue, Quote(field.Text()), " is not a label's value.");
  }
}

}  // namespace

bool IsName(std::string_view text, std::string_view inner, std::size_t longest) {
  const auto plain = [](unsigned char c) { return c < 128 && std::isalnum(c) != 0; };
  return !text.empty() && text.size() <= longest && plain(text.front()) && plain(text.back()) &&
         std::ranges::all_of(text, [&](char c) { return plain(c) || inner.find(c) != std::string_view::npos; });
}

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

Result<Isolation> ReadIsolation(const Field& field) {
  const auto isolation = FromName<Isolation>(field.Text());
  if (!isolation) return Fail("must be one of ", Join(kNames<Isolation>, ", "), ".");
  return *isolation;
}

Selector ReadSelector(const Field& field) {
  const Field labels = field["matchLabels"];
  for (const std::string& key : labels.Keys()) {
    CheckLabelKey(labels[key], key);
    CheckLabelValue(labels[key]);
  }
  for (const Field& expression : field["matchExpressions"].Items()) {
    CheckLabelKey(expression["key"], expression["key"].Text());
    const std::vector<Field> values = expression["values"].Items();
    std::ranges::for_each(values, CheckLabelValue);
    if (values.empty() == expression["operator"].Text().ends_with("In")) {
      expression["values"].Reject(rule::kInvalidValue, "In and NotIn need values, and the other operators take none.");
    }
  }
  return Selector(field.value());
}

void RejectIfEmpty(const Field& list) {
  if (list.IsEmptyList()) list.Reject(rule::kInvalidValue, "must not be empty. Fill it or remove it.");
}

}  // namespace proofbox::policy
