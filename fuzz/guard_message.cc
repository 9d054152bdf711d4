// What a guard, or whatever poses as one, can send to a supervisor.

#include "fuzz/fuzz.h"
#include "lib/wire/keys.h"
#include "lib/wire/messages.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace proofbox;
  const std::string_view text = AsText(data, size);
  Require(!wire::AuthenticateRelay({{"1.key"}}, text));
  if (const auto message = wire::Decode(text)) {
    const std::string encoded = wire::Encode(*message);
    Require(wire::Encode(wire::Decode(encoded).value()) == encoded);
  }
  return 0;
}
