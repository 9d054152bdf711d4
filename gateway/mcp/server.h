#pragma once

#include "gateway/context.h"

namespace proofbox::gateway {

// The Model Context Protocol over streamable HTTP. It stores nothing of a session, so any replica serves any request.
Task<> ServeMcp(Context& context, Call& call);

}  // namespace proofbox::gateway
