#pragma once

#include <string>
#include <utility>

#include "lib/base/result.h"

namespace proofbox {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }

 private:
  int fd_;
};

struct Pipe {
  Descriptor read_end, write_end;
};

Result<Pipe> OpenPipe();
Result<std::string> ReadFile(const std::string& path);
Result<std::string> ReadToEnd(const Descriptor& source);

// The variable's value, or the empty string.
std::string Environment(const char* name);

// The meaning of errno, in words.
std::string LastSystemError();

}  // namespace proofbox
