#include "guard/prepare.h"

#include <unistd.h>

#include "guard/trust/nss_database.h"
#include "lib/base/log.h"
#include "lib/base/system.h"
#include "lib/wire/ports.h"

namespace proofbox::guard {

std::string WithUser(std::string passwd, unsigned user_id, unsigned group_id, std::string_view home) {
  std::string name = "sandbox";
  for (const std::string_view line : Split(passwd, '\n')) {
    const auto fields = Split(line, ':');
    if (fields.size() < 3 || line.starts_with('#')) continue;
    if (ParseUnsigned(fields[2]) == user_id) return passwd;
    if (fields[0] == "sandbox") name = Cat("sandbox", user_id);
  }
  if (!passwd.empty() && !passwd.ends_with('\n')) passwd += '\n';
  const bool fits = home.starts_with('/') && home.find_first_of(":\n") == std::string_view::npos;
  return Cat(passwd, name, ":x:", user_id, ":", group_id, "::", fits ? home : "/", ":/bin/sh\n");
}

Result<> Prepare(const std::string& users_file) {
  const std::string home = Environment("HOME");
  const auto trusted = ReadFile(wire::kAuthoritiesFile).and_then([&home](const std::string& authorities) {
    return TrustInNssDatabase(home + "/.pki/nssdb", authorities);
  });
  // A template may give a container a home that cannot be written, and most never run Chromium.
  if (!trusted) log::Warning("Chromium will not trust the sandbox's CA", {{"error", trusted.error()}});
  if (users_file.empty()) return {};
  return ReplaceFile(users_file, WithUser(ReadFile("/etc/passwd").value_or(""), getuid(), getgid(), home));
}

}  // namespace proofbox::guard
