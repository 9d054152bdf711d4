#pragma once

#include "runner/process_table.h"

namespace proofbox::guard {

// Answers one connection to the runner, until it ends.
void ServeClient(ProcessTable& processes, const std::string& instance, io::StreamPtr stream);

}  // namespace proofbox::guard
