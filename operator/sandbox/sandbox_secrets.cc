#include "operator/sandbox/sandbox_secrets.h"

#include <nlohmann/json.hpp>

#include "lib/api/labels.h"
#include "lib/api/reasons.h"
#include "lib/base/crypto.h"
#include "lib/policy/credential_value.h"
#include "lib/policy/own_settings.h"

namespace proofbox {
namespace {

template <class T>
using OrCause = tl::expected<T, Cause>;

template <class... Parts>
tl::unexpected<Cause> Unusable(const char* why, const Parts&... message) {
  return tl::unexpected(Cause{why, Cat(message...)});
}

OrCause<const StringMap*> DataOf(const LabelledSecrets& secrets, const std::string& name, const char* use) {
  const auto found = secrets.find(name);
  if (found == secrets.end()) {
    return Unusable(reason::kSecretNotFound, "Secret ", Quote(name), " does not exist in this namespace, or lacks its ",
                    "label. Create it, and run: kubectl label secret ", name, " ", label::kSandboxSecret, "=", use);
  }
  if (found->second.use != use) {
    return Unusable(reason::kSecretInvalid, "Secret ", Quote(name), " has the label ", label::kSandboxSecret, "=",
                    Quote(found->second.use), ", and this use of it needs ", Quote(use), ". Use another Secret.");
  }
  return &found->second.data;
}

std::optional<std::string> ContentOf(const StringMap& data, const std::string& key) {
  const auto found = data.find(key);
  return found == data.end() ? std::nullopt : std::optional(found->second);
}

// Whether it would come through JSON and a process's environment unchanged.
bool IsText(const std::string& value) {
  return value.find('\0') == std::string::npos && ParseJson(Dump(value)).value_or(Json()) == value;
}

OrCause<wire::AssignedCredential> ResolveCredential(const OwnSettings::Entry& wanted, const LabelledSecrets& secrets) {
  const auto data = DataOf(secrets, wanted.secret, secret_use::kCredential);
  if (!data) return tl::unexpected(data.error());
  const auto hosts = ContentOf(**data, policy::kHostsKey);
  auto read = policy::ReadCredentialValue(wanted.secret, wanted.key, ContentOf(**data, wanted.key), hosts);
  if (read && !IsText(read->value)) read = Fail("key ", Quote(wanted.key), " of its Secret is not UTF-8");
  if (!read)
    return Unusable(reason::kSecretInvalid, "Credential ", Quote(wanted.name), " cannot be used: ", read.error(), ".");
  return wire::AssignedCredential{wanted.name, wanted.secret, read->value, hosts.value_or("")};
}

OrCause<std::string> ResolveVariable(const OwnSettings::Entry& wanted, const LabelledSecrets& secrets) {
  if (wanted.secret.empty()) return wanted.value;
  const auto data = DataOf(secrets, wanted.secret, secret_use::kEnv);
  if (!data) return tl::unexpected(data.error());
  const auto value = ContentOf(**data, wanted.key);
  if (value && IsText(*value)) return *value;
  return Unusable(reason::kSecretInvalid, "Variable ", Quote(wanted.name), " cannot be set: Secret ",
                  Quote(wanted.secret), " needs a key ", Quote(wanted.key), " that holds UTF-8 with no NUL.");
}

}  // namespace

LabelledSecret ReadLabelledSecret(const Json& object) {
  LabelledSecret secret{ValueOf(StringMapAt(object, "metadata.labels"), label::kSandboxSecret)};
  for (const auto& [key, encoded] : StringMapAt(object, "data")) secret.data[key] = DecodeBase64(encoded).value_or("");
  return secret;
}

std::set<std::string> SecretsNamedBy(const OwnSettings& own) {
  std::set<std::string> names;
  for (const auto* entries : {&own.credentials, &own.env}) {
    for (const OwnSettings::Entry& entry : *entries) names.insert(entry.secret);
  }
  names.erase("");
  return names;
}

SandboxSecrets ResolveSecrets(const OwnSettings& own, const LabelledSecrets& secrets) {
  SandboxSecrets resolved;
  std::size_t size = 0;
  const auto accept = [&](const auto& outcome, std::size_t its_size) {
    size += its_size;
    if (outcome && size <= policy::kLargestOwnSettings) return true;
    const Cause too_large{reason::kSecretInvalid,
                          Cat("Its credentials and variables have more than ", policy::kLargestOwnSettings,
                              " bytes. Use fewer or shorter ones.")};
    if (!resolved.problem) resolved.problem = outcome ? too_large : outcome.error();
    return false;
  };
  for (const OwnSettings::Entry& wanted : own.credentials) {
    const auto credential = ResolveCredential(wanted, secrets);
    if (accept(credential, credential ? credential->value.size() + credential->hosts.size() : 0))
      resolved.credentials.push_back(*credential);
  }
  StringMap env;
  for (const OwnSettings::Entry& wanted : own.env) {
    const auto value = ResolveVariable(wanted, secrets);
    if (!accept(value, value ? value->size() : 0)) return resolved;
    env[wanted.name] = *value;
  }
  resolved.env = std::move(env);
  return resolved;
}

}  // namespace proofbox
