#pragma once

#include <filesystem>

namespace proofbox::guard {

// Prints an empty object once it is watching, and then a line of JSON for each change, which `with_entries` adds the
// file's entry to. It returns when the folder goes, and throws if the kernel has lost events.
void WatchFolder(const std::filesystem::path& folder, bool recursive, bool with_entries);

}  // namespace proofbox::guard
