#pragma once

#include <string>

#include "lib/base/json.h"
#include "lib/base/result.h"

// A file's extended attributes whose names start with `user.`, which its owner may set with no privilege.
namespace proofbox {

inline constexpr std::string_view kUserAttributePrefix = "user.";

// By their whole names. A file system that has none gives none. The first does not follow a link.
StringMap ReadUserAttributes(const std::string& path);
StringMap ReadUserAttributes(int file);

// Gives 0 or an errno.
int SetUserAttributes(int file, const StringMap& attributes);

}  // namespace proofbox
