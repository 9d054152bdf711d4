#pragma once

#include <filesystem>

#include "lib/base/json.h"

namespace proofbox::guard {

// What docs/runner.md says that `stat` prints. Throws a CallError.
Json DescribeFile(const std::filesystem::path& path);

// From /etc/passwd, or else the number.
std::string NameOfUser(unsigned id);

}  // namespace proofbox::guard
