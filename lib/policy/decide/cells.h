#pragma once

#include <functional>

#include "lib/policy/decide/budget.h"
#include "lib/policy/match/rules.h"

namespace proofbox::policy {

// One host, port and address, standing for all those that the same rules cover.
struct Cell {
  Target target;
  std::optional<IpAddress> private_address;  // which the name resolves to; otherwise it is any public one
  Scope own, other;
};

// kAll keeps named hosts and ports apart even where the same rules cover them.
enum class Examples { kOneARule, kAll };

// Visits a cell for everything that an allow of `own` covers, cut finely enough that `other` treats each alike too.
void ForEachCell(const RuleSet& own, const RuleSet& other, Examples examples, Budget& budget,
                 const std::function<void(const Cell&)>& visit);

}  // namespace proofbox::policy
