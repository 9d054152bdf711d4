#include "guard/trust/certificates.h"

#include <boost/uuid/detail/sha1.hpp>

#include "lib/base/crypto.h"

namespace proofbox::guard {
namespace {

struct DerValue {
  std::string_view whole, content;
};

// Takes the first value from `rest`. It is empty if there is none.
DerValue TakeValue(std::string_view& rest) {
  if (rest.size() < 2) return {};
  std::size_t length = static_cast<unsigned char>(rest[1]);
  const std::size_t length_bytes = length < 0x80 ? 0 : length - 0x80;
  if (length_bytes > 3 || rest.size() < 2 + length_bytes) return {};
  if (length_bytes > 0) length = 0;
  for (const unsigned char byte : rest.substr(2, length_bytes)) length = length << 8 | byte;
  const DerValue value{rest.substr(0, 2 + length_bytes + length), rest.substr(2 + length_bytes, length)};
  rest.remove_prefix(value.whole.size());
  return value;
}

}  // namespace

std::vector<std::string> CertificatesIn(std::string_view pem) {
  constexpr std::string_view kBegin = "-----BEGIN CERTIFICATE-----";
  std::vector<std::string> certificates;
  for (auto at = pem.find(kBegin); at != std::string_view::npos; at = pem.find(kBegin)) {
    pem.remove_prefix(at + kBegin.size());
    if (auto der = DecodeBase64(pem.substr(0, pem.find('-')))) certificates.push_back(std::move(*der));
  }
  return certificates;
}

std::optional<CertificateNames> NamesOf(std::string_view certificate) {
  std::string_view parts = TakeValue(certificate).content;
  std::string_view fields = TakeValue(parts).content;
  if (fields.starts_with('\xa0')) TakeValue(fields);  // the version
  CertificateNames names{.serial_number = TakeValue(fields).whole};
  TakeValue(fields);  // the signature's algorithm
  names.issuer = TakeValue(fields).whole;
  TakeValue(fields);  // the validity
  names.subject = TakeValue(fields).whole;
  if (names.subject.empty()) return std::nullopt;
  return names;
}

std::string Sha1(std::string_view bytes) {
  boost::uuids::detail::sha1 hash;
  hash.process_bytes(bytes.data(), bytes.size());
  boost::uuids::detail::sha1::digest_type words;
  hash.get_digest(words);
  std::string digest;
  for (const unsigned word : words) digest += BigEndian(word, 4);
  return digest;
}

std::string BigEndian(std::uint64_t number, int bytes) {
  std::string out;
  while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
  return out;
}

}  // namespace proofbox::guard
