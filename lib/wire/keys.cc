#include "lib/wire/keys.h"

#include "lib/base/crypto.h"

namespace proofbox::wire {

std::string LinkKey(std::string_view policy_key) { return Sign(policy_key, {"link"}); }

std::string GuardKey(std::string_view policy_key, std::string_view pod) { return Sign(policy_key, {"guard", pod}); }

std::string RelayPreamble(std::string_view guard_key, std::string_view pod) {
  return Cat("proofbox-relay/1 ", pod, " ", Sign(guard_key, {"relay"}));
}

std::optional<std::string> AuthenticateRelay(std::string_view policy_key, std::string_view preamble) {
  const auto words = Split(preamble, ' ');
  if (words.size() != 3) return std::nullopt;
  const std::string_view pod = words[1];
  if (!EqualInConstantTime(preamble, RelayPreamble(GuardKey(policy_key, pod), pod))) return std::nullopt;
  return std::string(pod);
}

}  // namespace proofbox::wire
