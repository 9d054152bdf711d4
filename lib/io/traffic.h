#pragma once

#include <list>

#include "lib/io/stream.h"

namespace proofbox::io {

// A number that changes whenever a connection is made, or one of the open ones carries anything.
inline std::uint64_t MeasureTraffic(const std::list<std::weak_ptr<Stream>>& open, std::uint64_t connections_ever) {
  std::uint64_t total = connections_ever << 40;
  for (const auto& each : open) {
    if (const StreamPtr stream = each.lock()) total += stream->bytes_read() + stream->bytes_written();
  }
  return total;
}

}  // namespace proofbox::io
