#include "guard/assignment/start_command.h"

#include "lib/io/local_socket.h"

namespace proofbox::guard {

StartCommand::StartCommand(io::Loop& loop, std::vector<std::string> command)
    : loop_(loop), command_(std::move(command)), retry_(loop) {
  Ask();
}

// The connection stays open, since its end is the sign that the runner has gone.
void StartCommand::Ask() {
  const auto stream = io::DialLocally(loop_, wire::runner::kSocketName);
  if (!stream) return AskAgainLater();
  const auto runner = std::make_shared<wire::runner::Channel>(*stream);
  runner->Send(wire::runner::StartOnce{command_});
  runner->Read([this, runner](const auto& /*hello*/) {
    runner->Read([this, runner](const auto& /*end*/) {
      runner->stream().Close();
      AskAgainLater();
    });
  });
}

void StartCommand::AskAgainLater() {
  retry_.Start(250ms, [this] { Ask(); });
}

}  // namespace proofbox::guard
