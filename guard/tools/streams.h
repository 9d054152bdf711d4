#pragma once

#include <sys/types.h>

#include <optional>

// A descriptor reaches what it names whatever the file rules say. These throw.
namespace proofbox::guard {

// Closes all but the three standard streams, and refuses one of those that is a folder.
void KeepOnlyStandardStreams();

// If standard input is a file, replaces it by a pipe and gives the process that fills it. A mount namespace would
// let the tool open that file again through /proc, for writing.
std::optional<pid_t> PipeFileInput();

}  // namespace proofbox::guard
