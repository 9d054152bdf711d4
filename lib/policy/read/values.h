#pragma once

#include <vector>

#include "lib/api/isolation.h"
#include "lib/base/selector.h"
#include "lib/policy/field.h"
#include "lib/policy/match/rules.h"

// The small values of policies and boundaries.
namespace proofbox::policy {

Result<HostPattern> ReadHost(const Field& field);
Result<std::uint16_t> ReadPort(const Field& field);
Result<IpRange> ReadRange(const Field& field);
Result<Isolation> ReadIsolation(const Field& field);

// Rejects what the API server would not take as a LabelSelector.
Selector ReadSelector(const Field& field);

void RejectIfEmpty(const Field& list);

// Rejects each item that cannot be read, and shows each other one to `inspect`.
template <class Read, class Inspect>
auto ReadEach(const Field& list, Read read, Inspect inspect) {
  std::vector<typename std::invoke_result_t<Read, Field>::value_type> values;
  for (const Field& item : list.Items()) {
    auto value = read(item);
    if (!value) {
      item.Reject(rule::kInvalidValue, value.error());
      continue;
    }
    inspect(item, *value);
    values.push_back(std::move(*value));
  }
  return values;
}

template <class Read>
auto ReadEach(const Field& list, Read read) {
  return ReadEach(list, read, [](const Field&, const auto&) {});
}

// Letters and digits, with any of `inner` between them.
bool IsName(std::string_view text, std::string_view inner, std::size_t longest);

}  // namespace proofbox::policy
