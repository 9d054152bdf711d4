#pragma once

#include <functional>
#include <optional>

#include "lib/base/result.h"

namespace proofbox::archiver {

inline constexpr const char* kNoAnswer = "its container, or the archiver in it, ended before it answered";

// Makes a request of lib/wire/spool.h, and gives nothing if the container is not running. It calls
// `while_waiting` every few seconds, and gives up if that fails.
std::optional<Result<>> AskContainer(const std::string& request, const std::function<Result<>()>& while_waiting);

}  // namespace proofbox::archiver
