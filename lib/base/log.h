#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>

#include "lib/base/result.h"

// One JSON line on standard error: a constant message, plus keys. Safe from any thread.
namespace proofbox::log {

using Fields = std::initializer_list<std::pair<std::string_view, std::string_view>>;

void Info(std::string_view message, Fields fields = {});
void Warning(std::string_view message, Fields fields = {});
void Error(std::string_view message, Fields fields = {});

void OnlyErrors();

// What `main` returns. A failure is logged.
int ExitStatus(const Result<>& outcome);

}  // namespace proofbox::log
