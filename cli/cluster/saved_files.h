#pragma once

#include <filesystem>

#include "cli/cluster/waiting.h"

namespace proofbox::cli {

// Gives `use` the file or folder that a Sandbox with no pod has at `path`, as it is in the store, in a scratch folder.
// It gives false where that takes a pod: for a volume of the template's, a folder of the image, or a way through a
// link.
Result<bool> WithSavedFiles(const Kubectl& kubectl, const std::string& system_namespace, const Sandbox& sandbox,
                            const std::string& path, Duration timeout,
                            const std::function<Result<>(const std::filesystem::path& local)>& use);

}  // namespace proofbox::cli
