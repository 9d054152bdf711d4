#include "lib/wire/keys.h"

#include "lib/base/crypto.h"

namespace proofbox::wire {

std::string KeyIdOf(std::string_view key) {
  const auto dot = key.find('.');
  return dot == std::string_view::npos ? "none" : std::string(key.substr(0, dot));
}

std::string LinkKey(std::string_view policy_key) { return Cat(KeyIdOf(policy_key), ".", Sign(policy_key, {"link"})); }

std::string GuardKey(std::string_view policy_key, std::string_view pod) {
  return Cat(KeyIdOf(policy_key), ".", Sign(policy_key, {"guard", pod}));
}

std::string Keyring::Find(std::string_view id) const {
  for (const std::string& key : keys) {
    if (KeyIdOf(key) == id) return key;
  }
  return RandomHex(32);
}

std::string RelayPreamble(std::string_view guard_key, std::string_view pod) {
  return Cat("proofbox-relay/1 ", pod, " ", KeyIdOf(guard_key), " ", Sign(guard_key, {"relay"}));
}

std::optional<RelayIdentity> AuthenticateRelay(const Keyring& keyring, std::string_view preamble) {
  const auto words = Split(preamble, ' ');
  if (words.size() != 4) return std::nullopt;
  const RelayIdentity claimed{std::string(words[1]), std::string(words[2])};
  const std::string key = GuardKey(keyring.Find(claimed.key_id), claimed.pod);
  if (!EqualInConstantTime(preamble, RelayPreamble(key, claimed.pod))) return std::nullopt;
  return claimed;
}

}  // namespace proofbox::wire
