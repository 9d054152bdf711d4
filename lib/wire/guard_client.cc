#include "lib/wire/guard_client.h"

#include "lib/net/shared_key_tls.h"
#include "lib/wire/inbound.h"
#include "lib/wire/workspace.h"

namespace proofbox::wire {

void AskGuardFor(const io::StreamPtr& guard, const std::string& key, const std::string& target,
                 const std::function<void(const Result<>&)>& done) {
  const auto give_up = [done](const std::string& why) { done(Fail("its guard does not answer: ", why)); };
  const auto on_answer = [=](const Result<std::string>& answer) {
    if (!answer) return give_up(answer.error());
    done(*answer == kInboundAccepted ? Result<>() : Fail(*answer));
  };
  const auto on_handshake = [=](const auto& secured) {
    if (!secured) return give_up("the TLS handshake failed");
    guard->Write(target + "\n");
    guard->ReadUntil("\n", workspace::kLongestLine, on_answer);
  };
  guard->ReadUntil("\n", kLongestInboundLine, [=](const Result<std::string>& greeting) {
    greeting ? net::ConnectWithKey(guard, "proofbox", key, on_handshake) : give_up(greeting.error());
  });
}

}  // namespace proofbox::wire
