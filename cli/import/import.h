#pragma once

#include <nlohmann/json.hpp>

#include "cli/console.h"
#include "cli/offline/manifests.h"
#include "lib/policy/field.h"

namespace proofbox::cli {

// The two kinds of thing that is not carried over as it was.
inline constexpr const char* kDropped = "dropped";  // the result allows no more without it
inline constexpr const char* kWidened = "widened";

// Each rejects on `source` what it cannot carry over, and gives Proofbox's object, or null.
Json FromAgentSandbox(const policy::Field& source, const Manifests& all);
Json FromOpenShell(const policy::Field& source, const std::string& name);

// The members of `from` that are not in `known` are reported as dropped.
void ReportOthers(const policy::Field& from, std::initializer_list<std::string_view> known);

// Throws if one of these members is of another type, since taking it for absent could drop a deny.
void Expect(const policy::Field& from, std::initializer_list<const char*> keys, std::string_view type);

// Prints the objects, and notes what was not carried over. Exits 1 if there is any such thing.
int Import(const Manifests& manifests, const std::string& policy_name, const Console& console);

}  // namespace proofbox::cli
