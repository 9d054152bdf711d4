#pragma once

#include "guard/tools/program.h"

namespace proofbox::guard {

// Clients run their commands as `/bin/bash -l -c SCRIPT`, whatever the image. This makes that work as they expect:
// in an image with no bash, with a script longer than one argument can be, and with the PATH that they or the image
// gave.
void FitShellToImage(Program& program);

// The POSIX shell code that undoes what the text of an /etc/profile does to $PATH, or nothing if it leaves it alone.
// It takes the wanted value from $PROOFBOX_PATH, and keeps what other start-up files have added.
std::string UndoResetOfPath(std::string_view profile);

}  // namespace proofbox::guard
