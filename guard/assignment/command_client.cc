#include "guard/assignment/command_client.h"

#include "lib/io/local_socket.h"

namespace proofbox::guard {
namespace {

namespace protocol = wire::runner;

constexpr Duration kBetweenTries = 100ms;
constexpr int kMostFailures = 150;  // a runner that has been killed does not come back until its container does
constexpr Duration kTimeForGreeting = 30s;
constexpr int kLargestExitCode = 255;

}  // namespace

CommandClient::CommandClient(io::Loop& loop, AssignmentFollower& follower, std::vector<std::string> command)
    : loop_(loop), follower_(follower), command_(std::move(command)), retry_(loop) {
  retry_.Start(0ms, [this] { Connect(); });
}

void CommandClient::Connect() {
  const auto stream = io::DialLocally(loop_, protocol::kSocketName);
  if (!stream) return Retry(stream.error());
  started_ = false;
  (*stream)->CloseAfter(kTimeForGreeting);
  ReadNext(std::make_shared<protocol::Channel>(*stream));
}

void CommandClient::ReadNext(const protocol::ChannelPtr& runner) {
  runner->Read([this, runner](const Result<protocol::Message>& message) {
    message ? Handle(runner, *message) : Retry(message.error());
  });
}

// The runner is part of the workload, so whatever it says is quoted or checked.
void CommandClient::Handle(const protocol::ChannelPtr& runner, const protocol::Message& message) {
  if (const auto* hello = std::get_if<protocol::Hello>(&message);
      hello != nullptr && runner->stream().bytes_written() == 0) {
    if (!follower_.MayStartCommandOn(hello->instance.substr(0, 64))) return;
    runner->stream().CancelDeadline();
    runner->Send(protocol::Start{.command = command_, .once = true});
    return ReadNext(runner);
  }
  // Only once, or a stream of large ones would keep the guard from its tests.
  if (std::holds_alternative<protocol::Started>(message) && !std::exchange(started_, true)) return ReadNext(runner);
  if (const auto* ended = std::get_if<protocol::Ended>(&message)) {
    return follower_.OnCommandEnded(
        {std::clamp(ended->exit_code, 0, kLargestExitCode), ended->detail.empty() ? "" : Quote(ended->detail)});
  }
  const auto* refused = std::get_if<protocol::Refused>(&message);
  follower_.OnCommandEnded({.detail = refused != nullptr ? "the runner refused it: " + Quote(refused->why)
                                                         : "the runner's answer makes no sense"});
}

void CommandClient::Retry(const std::string& why) {
  if (++failures_ == kMostFailures) return follower_.OnCommandEnded({.detail = "the runner does not answer: " + why});
  retry_.Start(kBetweenTries, [this] { Connect(); });
}

}  // namespace proofbox::guard
