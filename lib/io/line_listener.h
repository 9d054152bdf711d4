#pragma once

#include "lib/io/listener.h"

namespace proofbox::io {

// Gives the answer to a line, or nothing to send none.
using LineHandler = std::function<std::string_view(std::string_view line, const IpAddress& from)>;

// For connections that each bring one short line, and are then closed. It is as fair as ListenFairly, and much cheaper.
Result<BriefListenerPtr> ListenForLines(Loop& loop, const Endpoint& local, LineHandler on_line);

}  // namespace proofbox::io
