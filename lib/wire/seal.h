#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace proofbox::wire {

enum class Side { kClient, kServer };

// Signs the lines of one connection, so that none can be forged, replayed, reordered or reflected.
// It hides nothing: no message holds a secret.
class Seal {
 public:
  // `handshake` is all that both sides said first, with a fresh nonce from each.
  Seal(std::string_view key, std::string_view handshake, Side side);

  std::string Wrap(std::string_view payload);
  std::optional<std::string_view> Unwrap(std::string_view line);

 private:
  std::string sending_key_, receiving_key_;
  std::uint64_t sent_ = 0, received_ = 0;
};

}  // namespace proofbox::wire
