#pragma once

#include <filesystem>

#include "lib/base/json.h"

namespace proofbox::guard {

// What docs/runner.md says that `stat` prints. Throws a CallError.
Json DescribeFile(const std::filesystem::path& path);

// Of the extended attributes that hold a file's metadata. E2B's users read them under these names.
inline constexpr std::string_view kMetadataAttributePrefix = "user.e2b.";

}  // namespace proofbox::guard
