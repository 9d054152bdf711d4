#include "guard/workspace/ask_runner.h"

#include "lib/io/local_socket.h"

namespace proofbox::guard {

namespace protocol = wire::runner;

void AskRunner(io::Loop& loop, const protocol::Message& request, const RunnerAnswer& done) {
  const auto stream = io::DialLocally(loop, protocol::kSocketName);
  if (!stream) return loop.Post([done] { done(Fail("no runner is listening"), nullptr); });
  (*stream)->CloseAfter(2s);
  const auto runner = std::make_shared<protocol::Channel>(*stream, wire::runner::kLargestReply);
  runner->Send(request);
  runner->Read([runner, done](const Result<protocol::Message>& hello) {
    if (!hello) return done(hello, runner);
    runner->Read([runner, done](const Result<protocol::Message>& answer) { done(answer, runner); });
  });
}

}  // namespace proofbox::guard
