#pragma once

#include <sys/types.h>

#include <stdexcept>
#include <string>
#include <string_view>

#include "lib/base/system.h"

// Experiments and launches are long runs of system calls in a throwaway process, so a failed call throws.
namespace proofbox::guard {

struct CallError : std::runtime_error {
  // Reads errno.
  explicit CallError(std::string_view call);

  int error;
  bool unknown_to_kernel;
};

template <class Number>
Number Checked(Number result, std::string_view call) {
  if (result < 0) throw CallError(call);
  return result;
}

// For a call whose arguments are known to be good, so that EINVAL means that the kernel lacks the feature.
long CheckedFeature(long result, std::string_view call);

// Zero for a call that worked, and otherwise errno.
int ErrorOf(long result);

// These close on exec.
Descriptor Open(const std::string& path, int flags, mode_t mode = 0);
Pipe MakePipe();

// Zero if the file opens for reading, and otherwise errno.
int TryToOpen(const std::string& path);

void WriteTo(const std::string& path, std::string_view text);

}  // namespace proofbox::guard
