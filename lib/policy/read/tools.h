#pragma once

#include <vector>

#include "lib/api/tool.h"
#include "lib/api/verification.h"
#include "lib/policy/field.h"

// A policy's `tools` and `verification`. The static guard links these, so they use nothing of the host rules.
namespace proofbox::policy {

// Whether no tool may write it.
bool IsSystemPath(std::string_view path);

// These take a field whose shape has been checked.
std::vector<Tool> ReadTools(const Field& list);
VerificationRules ReadVerification(const Field& field);
CheckNames ReadCheckNames(const Field& list);
std::optional<Duration> ReadDuration(const Field& field);
std::optional<Duration> ReadInterval(const Field& field);

// The checks that must be Enforced for the tool to start.
Requirements RequirementsOf(const Tool& tool);
Requirements RequirementsOf(const std::vector<Tool>& tools, const VerificationRules& verification);

}  // namespace proofbox::policy
