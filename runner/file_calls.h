#pragma once

#include "lib/wire/runner_messages.h"

namespace proofbox::guard {

// The body of a file call's process. It reads content from standard input, and writes content, or a line of JSON for
// each entry, to standard output. It gives 0, or an errno whose words are on standard error.
int RunFileCall(const wire::runner::FileCall& call);

}  // namespace proofbox::guard
