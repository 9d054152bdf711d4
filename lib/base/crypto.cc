#include "lib/base/crypto.h"

#include <sodium.h>

#include <array>
#include <span>
#include <vector>

namespace proofbox {
namespace {

const unsigned char* Bytes(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

std::string Hex(std::span<const unsigned char> bytes) {
  std::string out(bytes.size() * 2, '\0');
  sodium_bin2hex(out.data(), out.size() + 1, bytes.data(), bytes.size());
  return out;
}

std::string Frame(Parts parts) {
  std::string framed;
  for (const auto part : parts) framed.append(std::to_string(part.size())).append(":").append(part);
  return framed;
}

}  // namespace

std::string RandomHex(std::size_t bytes) {
  [[maybe_unused]] static const int kInitialised = sodium_init();
  std::vector<unsigned char> random(bytes);
  randombytes_buf(random.data(), random.size());
  return Hex(random);
}

std::string Digest(Parts parts) {
  const std::string framed = Frame(parts);
  std::array<unsigned char, crypto_hash_sha256_BYTES> digest{};
  crypto_hash_sha256(digest.data(), Bytes(framed), framed.size());
  return Hex(digest);
}

std::string Sign(std::string_view key, Parts parts) {
  const std::string framed = Frame(parts);
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, Bytes(key), key.size());
  crypto_auth_hmacsha256_update(&state, Bytes(framed), framed.size());
  std::array<unsigned char, crypto_auth_hmacsha256_BYTES> signature{};
  crypto_auth_hmacsha256_final(&state, signature.data());
  return Hex(signature);
}

bool EqualInConstantTime(std::string_view a, std::string_view b) {
  return a.size() == b.size() && sodium_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string EncodeBase64(std::string_view bytes) {
  std::string out(sodium_base64_encoded_len(bytes.size(), sodium_base64_VARIANT_ORIGINAL) - 1, '\0');
  sodium_bin2base64(out.data(), out.size() + 1, Bytes(bytes), bytes.size(), sodium_base64_VARIANT_ORIGINAL);
  return out;
}

Result<std::string> DecodeBase64(std::string_view text) {
  std::string out(text.size(), '\0');
  std::size_t size = 0;
  if (sodium_base642bin(reinterpret_cast<unsigned char*>(out.data()), out.size(), text.data(), text.size(), " \r\n",
                        &size, nullptr, sodium_base64_VARIANT_ORIGINAL) != 0) {
    return Fail("it is not valid base64");
  }
  out.resize(size);
  return out;
}

}  // namespace proofbox
