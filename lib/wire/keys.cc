#include "lib/wire/keys.h"

#include "lib/base/crypto.h"

namespace proofbox::wire {

std::string KeyIdOf(std::string_view key) {
  const auto dot = key.find('.');
  return dot == std::string_view::npos ? "none" : std::string(key.substr(0, dot));
}

std::string LinkKey(std::string_view policy_key) { return Cat(KeyIdOf(policy_key), ".", Sign(policy_key, {"link"})); }

std::string PodKeyPart(std::string_view policy_key, std::string_view pod) {
  return Cat(KeyIdOf(policy_key), ".", Sign(policy_key, {"pod-part", pod}));
}

std::string SharedKeyPart(std::string_view policy_key) { return Sign(policy_key, {"shared-part"}); }

std::string JoinKeyParts(std::string_view pod_part, std::string_view shared_part) {
  return Cat(KeyIdOf(pod_part), ".", Sign(shared_part, {pod_part}));
}

std::string GuardKey(std::string_view policy_key, std::string_view pod) {
  return JoinKeyParts(PodKeyPart(policy_key, pod), SharedKeyPart(policy_key));
}

std::string Keyring::Find(std::string_view id) const {
  for (const std::string& key : keys) {
    if (KeyIdOf(key) == id) return key;
  }
  return RandomHex(32);
}

std::string RelayPreamble(std::string_view guard_key, std::string_view pod, std::int64_t sequence) {
  return Cat("proofbox-relay/2 ", pod, " ", KeyIdOf(guard_key), " ", sequence, " ",
             Sign(guard_key, {"relay", Cat(sequence)}));
}

std::optional<RelayIdentity> AuthenticateRelay(const Keyring& keyring, std::string_view preamble) {
  const auto words = Split(preamble, ' ');
  if (words.size() < 4) return std::nullopt;
  const RelayIdentity claimed{std::string(words[1]), std::string(words[2]),
                              static_cast<std::int64_t>(ParseUnsigned(words[3]).value_or(0))};
  const std::string genuine =
      RelayPreamble(GuardKey(keyring.Find(claimed.key_id), claimed.pod), claimed.pod, claimed.sequence);
  return EqualInConstantTime(preamble, genuine) ? std::optional(claimed) : std::nullopt;
}

}  // namespace proofbox::wire
