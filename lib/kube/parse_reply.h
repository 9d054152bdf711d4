#pragma once

#include <functional>
#include <span>

#include "lib/base/object_meta.h"

// Both read as ParseJsonPruned does, but faster, and leave out `managedFields`: half of what the server sends.
namespace proofbox::kube {

// More members that may be left out, at any depth, where they are lists or objects. So a label never is.
using Unread = std::span<const std::string_view>;

Result<Json> ParseReply(std::string_view text, Unread unread = {});

// A new or changed object that `skip` takes is not read: the event becomes a bookmark of its version.
using SkipVersion = std::function<bool(const ObjectKey& key, std::uint64_t version)>;
Result<Json> ParseWatchEvent(std::string_view text, const SkipVersion& skip, Unread unread = {});

}  // namespace proofbox::kube
