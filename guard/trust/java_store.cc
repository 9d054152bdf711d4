#include "guard/trust/java_store.h"

#include "guard/trust/certificates.h"
#include "lib/base/text.h"

namespace proofbox::guard {
namespace {

constexpr std::uint32_t kMagic = 0xfeedfeed, kVersion = 2, kTrustedCertificate = 2;

std::string WithLength(std::string_view bytes, int length_bytes) {
  return Cat(BigEndian(bytes.size(), length_bytes), bytes);
}

}  // namespace

std::string JavaTrustStore(std::string_view pem) {
  const std::vector<std::string> certificates = CertificatesIn(pem);
  std::string store = Cat(BigEndian(kMagic, 4), BigEndian(kVersion, 4), BigEndian(certificates.size(), 4));
  for (std::size_t i = 0; i < certificates.size(); ++i) {
    const std::string added_at = BigEndian(0, 8);
    store += Cat(BigEndian(kTrustedCertificate, 4), WithLength(Cat("ca-", i), 2), added_at, WithLength("X.509", 2),
                 WithLength(certificates[i], 4));
  }
  // The format's checksum covers the password in UTF-16, and a fixed phrase.
  std::string password;
  for (const char letter : std::string_view("changeit")) password += BigEndian(letter, 2);
  return store + Sha1(Cat(password, "Mighty Aphrodite", store));
}

}  // namespace proofbox::guard
