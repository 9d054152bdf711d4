#include "guard/relay.h"

#include "lib/io/splice.h"
#include "lib/wire/refusal.h"

namespace proofbox::guard {

void Relay(io::Loop& loop, const io::StreamPtr& client, const Endpoint& proxy, const std::string& preamble) {
  io::Dial(loop, proxy, 5s, [client, preamble](const Result<io::StreamPtr>& supervisor) {
    if (!supervisor) {
      return wire::Refuse(*client, {wire::kUnavailable, "cannot reach the supervisor: " + supervisor.error()});
    }
    (*supervisor)->Write(preamble + "\n");
    io::Splice(client, *supervisor);
  });
}

}  // namespace proofbox::guard
