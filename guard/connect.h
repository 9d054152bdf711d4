#pragma once

#include <cstdint>

#include "lib/base/result.h"

namespace proofbox::guard {

// Joins standard input and output to a port on loopback, until the server has finished.
Result<> ConnectStreams(std::uint16_t port);

}  // namespace proofbox::guard
