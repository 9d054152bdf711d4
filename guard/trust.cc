#include "guard/trust.h"

#include "lib/base/system.h"
#include "lib/wire/ports.h"

namespace proofbox::guard {

Result<> PublishTrust(const std::string& authorities) {
  return ReadFile("/etc/ssl/certs/ca-certificates.crt")
      .and_then([&](const std::string& roots) { return ReplaceFile(wire::kBundleFile, authorities + roots); })
      .and_then([] {
        return ReplaceFile(wire::kAptConfigFile, Cat("Acquire::https::CaInfo \"", wire::kBundleFile, "\";\n"));
      });
}

}  // namespace proofbox::guard
