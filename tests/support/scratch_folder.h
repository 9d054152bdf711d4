#pragma once

#include <filesystem>
#include <fstream>

#include "lib/base/crypto.h"

namespace proofbox {

struct ScratchFolder {
  ScratchFolder() { std::filesystem::create_directory(path); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string Write(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories((path / name).parent_path());
    std::ofstream(path / name) << content;
    return path / name;
  }

  const std::filesystem::path path = std::filesystem::temp_directory_path() / ("proofbox-" + RandomHex(8));
};

}  // namespace proofbox
