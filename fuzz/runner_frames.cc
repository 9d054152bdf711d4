// What a runner's client can send it, and what a runner, which is part of the workload, can send back.

#include "fuzz/fuzz.h"
#include "lib/wire/runner_messages.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace proofbox;
  using namespace wire::runner;
  std::string_view rest = AsText(data, size);
  // A fuzzer seldom finds the length that fits a payload, so the input is also tried as the payload of a JSON frame.
  const std::string framed = "J" + EncodeFrame(Input{std::string(rest)}).substr(1);
  for (std::string_view bytes : {rest, std::string_view(framed)}) {
    for (auto frame = TakeFrame(bytes); frame && *frame; frame = TakeFrame(bytes)) {
      const std::string encoded = EncodeFrame(frame->value_or(Unknown()));
      std::string_view again = encoded;
      Require(EncodeFrame(TakeFrame(again).value().value_or(Unknown())) == encoded && again.empty());
    }
  }
  return 0;
}
