#include "lib/base/user_attributes.h"

#include <sys/xattr.h>

#include <cerrno>

#include "lib/base/text.h"

namespace proofbox {
namespace {

// These calls give the size that they need if they are given no room.
std::string ReadSized(const auto& call) {
  std::string bytes(std::max<ssize_t>(call(nullptr, 0), 0), '\0');
  if (!bytes.empty()) bytes.resize(std::max<ssize_t>(call(bytes.data(), bytes.size()), 0));
  return bytes;
}

StringMap ReadWith(auto file, const auto& list, const auto& get) {
  StringMap attributes;
  const std::string names = ReadSized([&](char* into, std::size_t room) { return list(file, into, room); });
  for (const std::string_view each : Split(names, '\0')) {
    if (!each.starts_with(kUserAttributePrefix)) continue;
    const std::string name(each);
    attributes[name] = ReadSized([&](char* into, std::size_t room) { return get(file, name.c_str(), into, room); });
  }
  return attributes;
}

}  // namespace

StringMap ReadUserAttributes(const std::string& path) { return ReadWith(path.c_str(), llistxattr, lgetxattr); }

StringMap ReadUserAttributes(int file) { return ReadWith(file, flistxattr, fgetxattr); }

int SetUserAttributes(int file, const StringMap& attributes) {
  for (const auto& [name, value] : attributes) {
    if (fsetxattr(file, name.c_str(), value.data(), value.size(), 0) != 0) return errno;
  }
  return 0;
}

}  // namespace proofbox
