#include "lib/net/client_hello.h"

#include "fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace proofbox;
  const std::string_view bytes = AsText(data, size);
  const net::FirstBytes whole = net::ReadFirstBytes(bytes);
  // More bytes never change an answer that was given.
  const net::FirstBytes early = net::ReadFirstBytes(bytes.substr(0, size / 2));
  Require(early.kind == net::FirstBytes::Kind::kIncomplete ||
          (early.kind == whole.kind && early.server_name == whole.server_name));
  return 0;
}
