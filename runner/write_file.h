#pragma once

#include <cstdint>
#include <filesystem>

#include "lib/base/json.h"

namespace proofbox::guard {

// A file is written under a name with one of these prefixes, and gets its own when it is whole. Lists and watches leave
// such a draft out. Saves do too, since the names start as lib/archive's own drafts do.
inline constexpr std::string_view kDraftOfNewFile = ".proofbox-unpacking-new-";
inline constexpr std::string_view kDraftOfOldFile = ".proofbox-unpacking-old-";
bool IsDraft(std::string_view name);

// Gives the file all of standard input, and this metadata in place of any that it had. If the input is cut off, the
// file stays as it was. Throws a CallError or a std::system_error.
void WriteFileFromInput(const std::filesystem::path& path, const StringMap& metadata);

// Copies to the end of `source`, or `most` bytes of it. Throws a CallError.
void CopyBytes(int source, int target, std::uint64_t most = UINT64_MAX);

}  // namespace proofbox::guard
