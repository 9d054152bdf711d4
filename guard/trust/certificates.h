#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The little that trust stores need to know of certificates. The guard verifies none.
namespace proofbox::guard {

// The DER of each certificate in PEM text.
std::vector<std::string> CertificatesIn(std::string_view pem);

// Each is a whole DER value, and points into the certificate.
struct CertificateNames {
  std::string_view serial_number, issuer, subject;
};
std::optional<CertificateNames> NamesOf(std::string_view certificate);

// Both stores use it to name things, and nothing rests on its strength.
std::string Sha1(std::string_view bytes);

std::string BigEndian(std::uint64_t number, int bytes);

}  // namespace proofbox::guard
