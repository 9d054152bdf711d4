#pragma once

#include <array>

#include "lib/io/descriptor_watch.h"
#include "lib/wire/runner_channel.h"
#include "runner/launcher.h"
#include "runner/unread_output.h"

namespace proofbox::guard {

// One of the runner's processes and its streams. The slowest client that is attached sets the pace of its output. With
// none it runs at its own, and the latest output is kept.
class Process : public std::enable_shared_from_this<Process> {
 public:
  Process(io::Loop& loop, Launched launched);

  // Call it once, with a timeout of zero for none.
  void Start(Duration timeout);

  void Attach(const wire::runner::ChannelPtr& client);
  void Detach(const wire::runner::ChannelPtr& client) { std::erase(clients_, client); }

  // Sends what was kept.
  void SendUnread(wire::runner::Channel& client);

  bool takes_input() const { return input_ && !input_is_closing_; }
  // Calls back once the process has taken the data, or never will.
  void Write(std::string_view data, io::Callback done);
  void CloseInput();
  Result<> Signal(int number) const;
  Result<> Resize(const wire::runner::TerminalSize& size) const;

  // Adds a line of the runner's own to its standard error.
  void Tell(const std::string& line);

  // For when it has been reaped.
  void OnExit(int exit_code);

  int pid() const { return pid_; }
  bool ended() const { return ended_.has_value(); }
  // Whether a client has been sent its end.
  bool reported() const { return reported_; }

 private:
  struct OutputStream {
    std::optional<io::DescriptorWatch> source;
    bool awaited = false;
  };

  void AwaitOutput();
  // Gives whether there was any.
  bool ReadOutput(OutputStream& stream);
  void PassOn(wire::runner::Output output);
  void FlushInput();
  void ReportEnd();

  const int pid_;
  const bool has_terminal_, writes_to_log_;
  std::string note_;
  std::array<OutputStream, 2> outputs_;  // standard output and standard error
  bool waits_for_client_ = false;
  std::vector<wire::runner::ChannelPtr> clients_;
  UnreadOutput unread_;

  std::optional<io::DescriptorWatch> input_;
  std::string unwritten_;
  std::vector<io::Callback> writers_;
  bool input_is_closing_ = false;

  io::Timer timeout_;
  bool timed_out_ = false, reported_ = false;
  std::optional<wire::runner::Ended> ended_;
};
using ProcessPtr = std::shared_ptr<Process>;

}  // namespace proofbox::guard
