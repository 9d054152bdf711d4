#include "lib/wire/seal.h"

#include "lib/base/crypto.h"

namespace proofbox::wire {

Seal::Seal(std::string_view key, std::string_view handshake, Side side)
    : sending_key_(Sign(key, {"from client", handshake})), receiving_key_(Sign(key, {"from server", handshake})) {
  if (side == Side::kServer) sending_key_.swap(receiving_key_);
}

std::string Seal::Wrap(std::string_view payload) {
  return Cat(Sign(sending_key_, {Cat(sent_++), payload}), " ", payload);
}

std::optional<std::string_view> Seal::Unwrap(std::string_view line) {
  const auto space = line.find(' ');
  if (space == std::string_view::npos) return std::nullopt;
  const std::string_view payload = line.substr(space + 1);
  if (!EqualInConstantTime(line.substr(0, space), Sign(receiving_key_, {Cat(received_), payload}))) return std::nullopt;
  ++received_;
  return payload;
}

}  // namespace proofbox::wire
