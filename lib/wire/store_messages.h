#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/api/enum_names.h"
#include "lib/base/clock.h"
#include "lib/wire/blocking_link.h"

// Between the operator and the store, which an upgrade replaces together. A connection is TLS with their key, and
// carries one request and its reply, each a line of JSON. While it works the store sends empty lines, and it gives up
// if the operator leaves.
namespace proofbox::wire {

inline constexpr std::uint16_t kStorePort = 7080;
inline constexpr Duration kStoreHeartbeat = 3s;

enum class StoreOperation { kSave, kSaveAtExit, kRestore, kDelete, kList };

struct StoreRequest {
  StoreOperation operation{};
  std::string archive;
  GuardAddress guard;
  // These two are of the archive that is to be restored.
  std::string checksum;
  std::uint64_t bytes = 0;
};

struct StoreReply {
  std::string error;
  // These two are of the archive that was saved.
  std::string checksum;
  std::uint64_t bytes = 0;
  std::vector<std::string> archives;
};

inline constexpr std::string_view kArchiveSuffix = ".tar.zst";
// Whether it is safe as a file's name and in a URL.
bool IsArchiveName(std::string_view name);

std::string EncodeLine(const StoreRequest& request);
std::string EncodeLine(const StoreReply& reply);
Result<StoreRequest> DecodeStoreRequest(std::string_view line);
Result<StoreReply> DecodeStoreReply(std::string_view line);

}  // namespace proofbox::wire

template <>
inline constexpr auto proofbox::kNames<proofbox::wire::StoreOperation> =
    std::to_array<std::string_view>({"save", "save-at-exit", "restore", "delete", "list"});
