#pragma once

#include <functional>

#include "lib/base/object_meta.h"

// Both read as ParseJsonPruned does, but faster, and leave out `managedFields`: half of what the server sends.
namespace proofbox::kube {

Result<Json> ParseReply(std::string_view text);

// A new or changed object that `skip` takes is not read: the event becomes a bookmark of its version.
using SkipVersion = std::function<bool(const ObjectKey& key, std::uint64_t version)>;
Result<Json> ParseWatchEvent(std::string_view text, const SkipVersion& skip);

}  // namespace proofbox::kube
