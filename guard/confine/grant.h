#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/base/system.h"

namespace proofbox::guard {

// A file or folder that a confined process may use.
struct Grant {
  std::string path;  // with no link in it
  Descriptor handle;
  bool is_folder = false;
  bool writable = false;
  std::map<std::string, std::string> links;  // those that led here, and what each holds
};

using Grants = std::vector<Grant>;

// Follows an absolute path one step at a time, so that the handle is for the very path that is named.
// Throws if it leads nowhere.
Grant Resolve(const std::string& path, bool writable);

}  // namespace proofbox::guard
