#pragma once

#include "lib/io/stream.h"

namespace proofbox::io {

// Copies both ways until both have ended or either fails, passing on a half-close. It reads no faster than
// the other side takes. Closing either stream ends it.
void Splice(
    const StreamPtr& a, const StreamPtr& b, Callback done = [] {});

// One direction of it, and the callback for the two to share.
void Copy(const StreamPtr& from, const StreamPtr& to, Callback ended);
Callback AfterBoth(Callback done);

}  // namespace proofbox::io
