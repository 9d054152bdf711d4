#pragma once

#include <openssl/evp.h>

#include <array>
#include <memory>
#include <string>

namespace proofbox::store {

// SHA-256, as sha256sum prints it. OpenSSL's is several times faster than libsodium's.
class Checksum {
 public:
  Checksum() { EVP_DigestInit(state_.get(), EVP_sha256()); }

  void Add(std::string_view bytes) { EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size()); }

  // Once, at the end.
  std::string Hex() {
    std::array<unsigned char, 32> digest{};
    EVP_DigestFinal(state_.get(), digest.data(), nullptr);
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string hex;
    for (const unsigned char byte : digest) hex += {kDigits[byte >> 4], kDigits[byte & 15]};
    return hex;
  }

 private:
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> state_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace proofbox::store
