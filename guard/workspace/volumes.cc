#include "guard/workspace/volumes.h"

#include <filesystem>

#include "lib/api/labels.h"
#include "lib/base/crypto.h"
#include "lib/wire/workspace.h"

namespace proofbox::guard {

namespace fs = std::filesystem;
namespace protocol = wire::workspace;

// The trust store that `guard prepare` puts in every home does not count. A workspace that was emptied of the
// template's files has their deletion to save.
bool IsWorkspaceEmpty() try {
  if (fs::exists(protocol::kTemplateFilesList) && !fs::is_empty(protocol::kTemplateFilesList)) return false;
  for (const fs::path& mount : fs::directory_iterator(protocol::kMounts)) {
    for (const fs::path& entry : fs::directory_iterator(mount)) {
      if (entry != fs::path(protocol::kMounts) / protocol::kTrustFolder) return false;
    }
  }
  return true;
} catch (const fs::filesystem_error&) {
  return false;
}

// The ID is the target of a link, which unlike a file's content cannot be half written when the node loses power.
Result<std::string> EnsureVolumesId() try {
  const fs::path link = fs::path(kGuardFolder) / ".volumes-id";
  if (!fs::is_symlink(link)) {
    if (!IsWorkspaceEmpty()) return "";
    fs::create_symlink(RandomHex(7), link);
  }
  return fs::read_symlink(link).string();
} catch (const fs::filesystem_error& error) {
  return Fail("cannot mark the pod's volumes: ", error.what());
}

}  // namespace proofbox::guard
