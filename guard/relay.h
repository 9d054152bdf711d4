#pragma once

#include <string>

#include "lib/io/stream.h"

namespace proofbox::guard {

// Passes one of the workload's connections to the supervisor behind the pod's preamble, so that clients need
// no proxy credentials.
void Relay(io::Loop& loop, const io::StreamPtr& client, const Endpoint& proxy, const std::string& preamble);

}  // namespace proofbox::guard
