#include "runner/process.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "runner/process_list.h"

namespace proofbox::guard {
namespace {

constexpr std::size_t kLargestRead = 64 << 10;
constexpr std::size_t kMostUnsent = 256 << 10;
// A pipe holds at most a megabyte, and what the process left in the background could write for ever.
constexpr int kMostReadsAfterExit = 64;
constexpr char kEndOfFile = 4;  // as Ctrl-D types it

bool WouldBlock(ssize_t result) { return result < 0 && (errno == EAGAIN || errno == EINTR); }

// A terminal's jobs, and programs such as `timeout`, make groups of their own. A program that is meant to outlive its
// command leaves the session too, as with `setsid`.
void SignalOtherGroups(int session, int number) {
  constexpr int kMostSweeps = 8;  // a process may fork between the list and its end
  std::set<int> signalled = {session};
  for (int round = 0; round < (number == SIGKILL ? kMostSweeps : 1); ++round) {
    const std::size_t before = signalled.size();
    for (const ProcessState& each : ListProcesses()) {
      const int group = each.session == session ? getpgid(each.pid) : 0;
      if (group > 1 && signalled.insert(group).second) kill(-group, number);
    }
    if (signalled.size() == before) return;
  }
}

}  // namespace

Process::Process(io::Loop& loop, Launched launched)
    : pid_(launched.pid),
      has_terminal_(launched.has_terminal),
      writes_to_log_(launched.output.get() < 0),
      note_(std::move(launched.note)),
      timeout_(loop) {
  if (launched.input.get() >= 0) input_.emplace(loop, std::move(launched.input));
  if (launched.output.get() >= 0) outputs_[0].source.emplace(loop, std::move(launched.output));
  if (launched.errors.get() >= 0) outputs_[1].source.emplace(loop, std::move(launched.errors));
}

void Process::Start(Duration timeout) {
  if (timeout > 0ms) timeout_.Start(timeout, [this] { timed_out_ = Signal(SIGKILL).has_value(); });
  AwaitOutput();
}

void Process::Attach(const wire::runner::ChannelPtr& client) {
  client->Send(wire::runner::Started{pid_, has_terminal_});
  SendUnread(*client);
  clients_.push_back(client);
  if (ended_) ReportEnd();
}

void Process::SendUnread(wire::runner::Channel& client) {
  for (const wire::runner::Message& message : unread_.Take()) client.Send(message);
}

// Each wait keeps the process's streams open until their last writer has gone. What it left in the background would
// otherwise die of SIGPIPE.
void Process::AwaitOutput() {
  if (waits_for_client_) return;
  const auto slow = std::ranges::find_if(clients_, [](const wire::runner::ChannelPtr& client) {
    return client->stream().writable() && client->stream().unsent() > kMostUnsent;
  });
  if (slow != clients_.end()) {
    waits_for_client_ = true;
    return (*slow)->stream().WhenSent([self = shared_from_this()] {
      self->waits_for_client_ = false;
      self->AwaitOutput();
    });
  }
  for (OutputStream& stream : outputs_) {
    if (!stream.source || std::exchange(stream.awaited, true)) continue;
    stream.source->WhenReadable([self = shared_from_this(), &stream] {
      stream.awaited = false;
      self->ReadOutput(stream);
      self->AwaitOutput();
    });
  }
}

bool Process::ReadOutput(OutputStream& stream) {
  if (!stream.source) return false;
  wire::runner::Output output{&stream == &outputs_[1], std::string(kLargestRead, '\0')};
  const ssize_t count = read(stream.source->get(), output.data.data(), output.data.size());
  if (count <= 0 && !WouldBlock(count)) stream.source.reset();
  if (count <= 0 || ended_) return false;
  output.data.resize(count);
  PassOn(std::move(output));
  return true;
}

void Process::Tell(const std::string& line) {
  if (writes_to_log_) return void(note_ = Trim(line));
  PassOn({!has_terminal_, has_terminal_ ? Cat("\r\n", Trim(line), "\r\n") : line});
}

void Process::PassOn(wire::runner::Output output) {
  std::erase_if(clients_, [](const wire::runner::ChannelPtr& client) { return !client->stream().writable(); });
  if (clients_.empty()) unread_.Add(output);
  const wire::runner::Message message = std::move(output);
  for (const wire::runner::ChannelPtr& client : clients_) client->Send(message);
}

void Process::Write(std::string_view data, io::Callback done) {
  if (!input_is_closing_) unwritten_ += data;
  writers_.push_back(std::move(done));
  if (writers_.size() == 1) FlushInput();
}

void Process::CloseInput() {
  if (has_terminal_) return Write({&kEndOfFile, 1}, [] {});
  input_is_closing_ = true;
  if (writers_.empty()) input_.reset();
}

void Process::FlushInput() {
  while (input_ && !unwritten_.empty()) {
    const ssize_t count = write(input_->get(), unwritten_.data(), unwritten_.size());
    if (WouldBlock(count)) return input_->WhenWritable([this] { FlushInput(); });
    if (count < 0) input_.reset();
    unwritten_.erase(0, count < 0 ? std::string::npos : count);
  }
  unwritten_ = std::string();
  if (input_is_closing_) input_.reset();
  for (const io::Callback& done : std::exchange(writers_, {})) done();
}

Result<> Process::Signal(int number) const {
  if (ended_) return Fail("process ", pid_, " has ended");
  // It has no group of its own at first.
  if (kill(-pid_, number) != 0 && kill(pid_, number) != 0) return Fail("cannot signal it: ", LastSystemError());
  if (number == SIGKILL || number == SIGTERM) SignalOtherGroups(pid_, number);
  return {};
}

Result<> Process::Resize(const wire::runner::TerminalSize& size) const {
  if (!has_terminal_ || !input_) return Fail("process ", pid_, " has no terminal");
  const winsize window{size.rows, size.columns};
  if (ioctl(input_->get(), TIOCSWINSZ, &window) != 0) return Fail("cannot resize it: ", LastSystemError());
  return {};
}

void Process::OnExit(int exit_code) {
  timeout_.Cancel();
  for (OutputStream& stream : outputs_) {
    for (int reads = 0; reads < kMostReadsAfterExit && ReadOutput(stream);) ++reads;
  }
  ended_ = {exit_code, timed_out_, note_};
  input_.reset();
  FlushInput();
  ReportEnd();
}

void Process::ReportEnd() {
  for (const wire::runner::ChannelPtr& client : std::exchange(clients_, {})) {
    client->Send(ended_.value_or(wire::runner::Ended()));
    reported_ = reported_ || client->stream().writable();
  }
}

}  // namespace proofbox::guard
