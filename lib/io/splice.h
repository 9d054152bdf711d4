#pragma once

#include "lib/io/stream.h"

namespace proofbox::io {

// Copies both ways until both have ended or either fails, passing on a half-close. It reads no faster than
// the other side takes. Closing either stream ends it.
void Splice(
    const StreamPtr& a, const StreamPtr& b, Callback done = [] {});

}  // namespace proofbox::io
