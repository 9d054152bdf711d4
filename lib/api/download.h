#pragma once

#include "lib/base/crypto.h"

// How `kubectl sandbox cp` reads the store. It makes a SandboxSnapshot that is named for a secret, which shows that its
// user may copy that Sandbox. With the secret it then gets the snapshot's archives from the operator, a part at a time,
// through the API server's proxy:
//
//   GET /download/NAMESPACE/SECRET/archive|delta/OFFSET
namespace proofbox::download {

inline constexpr const char* kService = "https:proofbox-webhook:webhook";
inline constexpr std::string_view kPath = "/download/", kArchive = "archive", kDelta = "delta";
inline constexpr std::size_t kSecretBytes = 16;

inline std::string SnapshotNameFor(std::string_view secret) {
  return "cp-" + Digest({"download", secret}).substr(0, 32);
}

}  // namespace proofbox::download
