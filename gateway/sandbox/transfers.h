#pragma once

#include "gateway/sandbox/rpc.h"

namespace proofbox::gateway {

// GET and POST of /files. Content streams through, whatever its size. `path` is empty if a form names the files.
Task<> Transfer(const SandboxCall& in, std::string path);

// Writes one file, piece by piece. Until it is closed, the file is as it was.
class FileWriter {
 public:
  static Task<FileWriter> Open(const SandboxCall& in, std::string path, StringMap metadata = {});
  Task<> Write(std::string data);
  // Gives the file's whole path.
  Task<std::string> Close();

 private:
  FileWriter(Runner runner, std::string path) : runner_(std::move(runner)), path_(std::move(path)) {}

  Runner runner_;
  std::string path_;
};

}  // namespace proofbox::gateway
