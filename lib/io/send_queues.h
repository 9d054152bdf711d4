#pragma once

#include <cstdint>

namespace proofbox::io {

// Whether the kernel still holds data that was sent from this local TCP port and that a peer has not taken. That
// includes sockets which have been closed, whose data is lost if the network namespace goes first.
bool HasUndeliveredData(std::uint16_t local_port);

}  // namespace proofbox::io
