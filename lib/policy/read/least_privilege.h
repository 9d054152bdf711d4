#pragma once

#include "lib/policy/policy.h"

// The built-in rules. Each takes a value that was read, and the field that it was read from.
namespace proofbox::policy {

void CheckLeastPrivilege(const Field& field, const HostPattern& pattern);
void CheckLeastPrivilege(const Field& field, std::uint16_t port);
void CheckLeastPrivilege(const Field& field, const IpRange& range);
void CheckLeastPrivilege(const Field& field, Isolation isolation);

// Whether it reaches a loopback, link-local or metadata address, or a well-known name of one.
bool IsLocal(const HostPattern& pattern);

}  // namespace proofbox::policy
