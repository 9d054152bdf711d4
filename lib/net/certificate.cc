#include "lib/net/certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "lib/net/x509.h"

namespace proofbox::net {

Result<Certificate> MakeSelfSignedCertificate(const std::vector<std::string>& hosts, std::chrono::days lifetime) {
  const Owned<EVP_PKEY> key = NewKey();
  const Owned<X509> certificate = Issue({"Proofbox", key.get(), WallTime() + lifetime, hosts});
  if (!certificate) return Fail("cannot make a certificate for ", Join(hosts, ", "), ": ", TakeTlsError());
  return Certificate{PemOf(certificate.get()), PemOf(key.get())};
}

std::optional<TimePoint> ExpiryOf(const Certificate& certificate) {
  const Owned<BIO> chain_pem = ReaderOf(certificate.chain_pem);
  const Owned<BIO> key_pem = ReaderOf(certificate.key_pem);
  const Owned<X509> leaf(PEM_read_bio_X509(chain_pem.get(), nullptr, nullptr, nullptr), X509_free);
  const Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(key_pem.get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  std::tm parts{};
  const bool usable = leaf && key && X509_check_private_key(leaf.get(), key.get()) == 1 &&
                      ASN1_TIME_to_tm(X509_get0_notAfter(leaf.get()), &parts) == 1;
  ERR_clear_error();
  return usable ? std::optional(FromUnixTime(timegm(&parts))) : std::nullopt;
}

}  // namespace proofbox::net
