#pragma once

#include <string>

#include "lib/base/result.h"

// The two ends of `kubectl sandbox cp`, each of which runs on either side.
namespace proofbox::archive {

Result<> SendCopy(const std::string& source, int output);

// As cp: into `destination` as `name` if that is a folder, and otherwise under the destination's own name.
Result<> ReceiveCopy(int input, const std::string& destination, const std::string& name);

// Both ends at once.
Result<> CopyLocally(const std::string& source, const std::string& destination, const std::string& name);

// What a copy of `source` is called inside a folder. For `FOLDER/.` it is empty, which means the folder's contents.
std::string NameOfCopy(std::string source);

}  // namespace proofbox::archive
