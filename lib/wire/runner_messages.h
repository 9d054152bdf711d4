#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lib/api/enum_names.h"
#include "lib/base/json.h"
#include "lib/base/result.h"

// What a runner and its clients say; docs/runner.md has the format. Neither end trusts the other. A running pod keeps
// its runner across upgrades, so members and types are only ever added.
namespace proofbox::wire::runner {

// A tool cannot make a Unix socket, and so cannot reach this.
inline constexpr const char* kSocketName = "proofbox-runner";
inline constexpr std::size_t kLargestPayload = 1 << 20;

struct TerminalSize {
  std::uint16_t rows = 24, columns = 80;
};

// From a client. The first three tie the connection to one process.

struct Start {
  static constexpr const char* kType = "start";
  std::vector<std::string> command;
  StringMap env;       // on top of the container's and the Sandbox's
  std::string folder;  // empty for the container's working folder, or home if that is the root
  std::optional<TerminalSize> terminal;
  bool takes_input = false;     // without it or a terminal, standard input is empty
  std::int64_t timeout_ms = 0;  // 0 for none
  // The Sandbox's `command`. It writes to the container's log, and a second Start attaches to the first.
  bool once = false;
};

struct Attach {
  static constexpr const char* kType = "attach";
  int pid = 0;
};

enum class FileOperation { kStat, kList, kRead, kWrite, kMakeFolder, kMove, kRemove };

// It runs as a process, which ends if its client goes. Content is its input or output, and its exit code is an errno.
struct FileCall {
  static constexpr const char* kType = "file-call";
  FileOperation operation{};
  std::string path;
  std::string destination;  // of a move
  int depth = 1;            // of a list
};

struct Input {
  std::string data;
};

struct CloseInput {
  static constexpr const char* kType = "close-input";
};

// To the process's whole group.
struct Signal {
  static constexpr const char* kType = "signal";
  int pid = 0, number = 0;
};

struct Resize {
  static constexpr const char* kType = "resize";
  int pid = 0;
  TerminalSize size;
};

struct List {
  static constexpr const char* kType = "list";
};

// From the runner.

// First on every connection.
struct Hello {
  static constexpr const char* kType = "hello";
  std::string instance;  // differs after a restart
};

struct Started {
  static constexpr const char* kType = "started";
  int pid = 0;
};

// Ahead of the output that was kept while no client was attached: how much before it was not.
struct Dropped {
  static constexpr const char* kType = "dropped";
  std::uint64_t stdout_bytes = 0, stderr_bytes = 0;
};

struct Output {
  bool is_stderr = false;  // a terminal has only the other
  std::string data;
};

struct Ended {
  static constexpr const char* kType = "ended";
  int exit_code = 0;  // 128 plus the signal, if one ended it
  bool timed_out = false;
  std::string detail;
};

struct Processes {
  static constexpr const char* kType = "processes";
  struct Entry {
    int pid = 0;
    std::string command;  // shortened
  };
  std::vector<Entry> running;
};

// For a Signal or a Resize.
struct Done {
  static constexpr const char* kType = "done";
};

struct Refused {
  static constexpr const char* kType = "refused";
  std::string why;
};

struct Unknown {
  static constexpr const char* kType = "unknown";
};

using Message = std::variant<Unknown, Start, Attach, FileCall, Input, CloseInput, Signal, Resize, List, Hello, Started,
                             Dropped, Output, Ended, Processes, Done, Refused>;

std::string EncodeFrame(const Message& message);

// Takes the first frame off `bytes`. Gives nothing if it is not whole yet, and refuses one that is too large as soon as
// its length has come.
Result<std::optional<Message>> TakeFrame(std::string_view& bytes);

}  // namespace proofbox::wire::runner

template <>
inline constexpr auto proofbox::kNames<proofbox::wire::runner::FileOperation> =
    std::to_array<std::string_view>({"stat", "list", "read", "write", "make-folder", "move", "remove"});
