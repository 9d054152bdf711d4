#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

// What the operator and the store ask of a guard, as targets of lib/wire/inbound.h: a verb and numbers, with spaces
// between. The guard serves them while it is cut off, too. After `ok`:
//
//   freeze SEQUENCE, thaw SEQUENCE   how many processes still run. A lower sequence than the last is refused.
//   stand-by                         nothing, until the caller sends another target on this connection
//   inspect                          `empty` or `used`, and for how many milliseconds it has been idle
//   save LIMIT, save-at-exit LIMIT   parts, each a line with its length and then its bytes, and an outcome
//   restore BYTES                    `send` and then an outcome, or at once `done` if the pod has had its restore
//
// An outcome is a line with `done`, or with why not. Once a saved archive is safe, the store sends a newline.
namespace proofbox::wire::workspace {

inline constexpr std::string_view kFreeze = "freeze", kThaw = "thaw", kInspect = "inspect", kStandBy = "stand-by";
inline constexpr std::string_view kSave = "save", kSaveAtExit = "save-at-exit", kRestore = "restore";
inline constexpr std::string_view kSend = "send", kDone = "done", kEmpty = "empty", kUsed = "used";
inline constexpr std::size_t kLongestLine = 2048;

// Where the guard's container has the workspace's volumes. The last segments name them in an archive. A volume
// that is mounted below either is `volume-NAME`.
inline constexpr const char* kMounts = "/saved";
inline constexpr const char* kWorkspaceMount = "/saved/workspace";
inline constexpr const char* kHomeMount = "/saved/home";
// A volume's top folder is root's, and programs such as git and tar need a folder that is their user's. So where the
// runtime can mount a part of a volume, containers get this folder of it, which that user has made.
inline constexpr const char* kOwnFolder = ".proofbox-own";
// Where the workload's files are, in a volume below kMounts.
inline std::filesystem::path FilesIn(const std::filesystem::path& mount) {
  return std::filesystem::is_directory(std::filesystem::symlink_status(mount / kOwnFolder)) ? mount / kOwnFolder
                                                                                            : mount;
}
// What the template put in the workspace before the workload started, as archive::ListFiles writes it.
inline constexpr const char* kTemplateFilesList = "/.proofbox/.template-files";
inline constexpr const char* kTrustFolder =
    "home/.pki";  // as an archive names it; `guard prepare` makes it in every pod
inline constexpr const char* kRestoredMarker = "/.proofbox/.restored";
// Mounted for the guard if a volume of the workspace is in memory. It is too, so a node's restart empties both.
inline constexpr const char* kMemoryWitness = "/.proofbox-memory";
inline constexpr const char* kArchiver = "/.proofbox/archiver";

}  // namespace proofbox::wire::workspace
