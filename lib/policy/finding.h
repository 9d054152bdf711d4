#pragma once

#include <set>
#include <string>
#include <vector>

#include "lib/base/text.h"

namespace proofbox::policy {

// Rule IDs. Users match on them, so none is ever renamed. docs/admission.md explains each.
namespace rule {
inline constexpr const char* kInvalidValue = "invalid-value";
inline constexpr const char* kTooComplex = "too-complex";
inline constexpr const char* kTooLarge = "too-large";
inline constexpr const char* kUnknownField = "unknown-field";
inline constexpr const char* kUnsupportedField = "unsupported-field";

inline constexpr const char* kAnyHost = "any-host";
inline constexpr const char* kBroadCidr = "broad-cidr";
inline constexpr const char* kBroadCredential = "broad-credential";
inline constexpr const char* kControlPlane = "control-plane";
inline constexpr const char* kExceedsBoundary = "exceeds-boundary";
inline constexpr const char* kExceedsPolicy = "exceeds-policy";
inline constexpr const char* kExceedsPool = "exceeds-pool";
inline constexpr const char* kLocalAddress = "local-address";
inline constexpr const char* kOpenIngress = "open-ingress";
inline constexpr const char* kPublicWildcard = "public-wildcard";
inline constexpr const char* kRootOnHost = "root-on-host";
inline constexpr const char* kSharedKernel = "shared-kernel";
inline constexpr const char* kUninspectedCredential = "uninspected-credential";
inline constexpr const char* kWritableSystem = "writable-system";

inline constexpr const char* kApiToken = "api-token";
inline constexpr const char* kCredentialSecret = "credential-secret";
inline constexpr const char* kHostAccess = "host-access";
inline constexpr const char* kNetworkBypass = "network-bypass";
inline constexpr const char* kPrivileged = "privileged";
inline constexpr const char* kReservedName = "reserved-name";
inline constexpr const char* kRootUser = "root-user";
inline constexpr const char* kSharedNamespace = "shared-namespace";

inline constexpr const char* kWidensSandbox = "widens-sandbox";

// Warnings.
inline constexpr const char* kFilesLost = "files-lost";
inline constexpr const char* kInspectedTunnel = "inspected-tunnel";
inline constexpr const char* kNewlyAllows = "newly-allows";
inline constexpr const char* kNonHttpPort = "non-http-port";
inline constexpr const char* kRedundantRule = "redundant-rule";
inline constexpr const char* kReportOnly = "report-only";
inline constexpr const char* kShadowedRule = "shadowed-rule";
inline constexpr const char* kUncheckedWebPort = "unchecked-web-port";
inline constexpr const char* kUnlimitedTool = "unlimited-tool";
inline constexpr const char* kUnreachableRule = "unreachable-rule";
inline constexpr const char* kToolsUnderRestricted = "tools-under-restricted";
inline constexpr const char* kUnusedCredential = "unused-credential";
}  // namespace rule

struct Finding {
  std::string rule;
  std::string path;
  std::string message;         // the cause, then the way out
  std::string counterexample;  // a request that shows it, as "GET https://example.com/", or empty

  bool IsAboutForm() const {
    return rule == rule::kInvalidValue || rule == rule::kUnknownField || rule == rule::kTooLarge;
  }
  std::string ToString() const { return Cat(path, path.empty() ? "" : ": ", message, " [", rule, "]"); }
};

using Findings = std::vector<Finding>;

// The names of what is lifted.
using Waivers = std::set<std::string>;

// Every rule that can be lifted.
const Waivers& WaivableRules();

// Why this cannot be waived, or nothing. Besides those rules, a waiver can name the check `node-access`, or another
// kind of network policy as KIND/NAME or KIND/NAMESPACE/NAME.
std::string ProblemWithWaiver(const std::string& name);

// Drops the findings of waived rules. A rule that cannot be waived stays, whatever is asked.
void Waive(Findings& findings, const Waivers& waivers);

// One finding a line, as `path: message [rule]`. Empty if there is none.
std::string Describe(const Findings& findings);

}  // namespace proofbox::policy
