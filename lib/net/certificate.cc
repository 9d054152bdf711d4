#include "lib/net/certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

namespace proofbox::net {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

constexpr long kClockSkewSeconds = 3600;

bool AddExtension(X509* certificate, int nid, const std::string& value) {
  X509V3_CTX context;
  X509V3_set_ctx(&context, certificate, certificate, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, nid, value.c_str()),
                                        X509_EXTENSION_free);
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

bool SetRandomSerial(X509* certificate) {
  const Owned<BIGNUM> serial(BN_new(), BN_free);
  return serial && BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
         BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) != nullptr;
}

bool Fill(X509* certificate, EVP_PKEY* key, const std::string& dns_name, std::chrono::days lifetime) {
  X509_NAME* subject = X509_get_subject_name(certificate);
  const auto* common_name = reinterpret_cast<const unsigned char*>("Proofbox");
  return X509_set_version(certificate, X509_VERSION_3) == 1 && SetRandomSerial(certificate) &&
         X509_gmtime_adj(X509_getm_notBefore(certificate), -kClockSkewSeconds) != nullptr &&
         X509_gmtime_adj(X509_getm_notAfter(certificate), std::chrono::seconds(lifetime).count()) != nullptr &&
         X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, common_name, -1, -1, 0) == 1 &&
         X509_set_issuer_name(certificate, subject) == 1 && X509_set_pubkey(certificate, key) == 1 &&
         AddExtension(certificate, NID_basic_constraints, "critical,CA:FALSE") &&
         AddExtension(certificate, NID_key_usage, "critical,digitalSignature") &&
         AddExtension(certificate, NID_ext_key_usage, "serverAuth") &&
         AddExtension(certificate, NID_subject_key_identifier, "hash") &&
         AddExtension(certificate, NID_subject_alt_name, "DNS:" + dns_name) &&
         X509_sign(certificate, key, EVP_sha256()) > 0;
}

std::string Contents(BIO* memory) {
  char* data = nullptr;
  const long size = BIO_get_mem_data(memory, &data);
  return {data, static_cast<std::size_t>(size)};
}

}  // namespace

Result<Certificate> MakeSelfSignedCertificate(const std::string& dns_name, std::chrono::days lifetime) {
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const Owned<X509> certificate(X509_new(), X509_free);
  const Owned<BIO> chain_pem(BIO_new(BIO_s_mem()), BIO_free_all);
  const Owned<BIO> key_pem(BIO_new(BIO_s_mem()), BIO_free_all);
  if (!key || !certificate || !chain_pem || !key_pem || !Fill(certificate.get(), key.get(), dns_name, lifetime) ||
      PEM_write_bio_X509(chain_pem.get(), certificate.get()) != 1 ||
      PEM_write_bio_PrivateKey(key_pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    return Fail("cannot make a certificate for ", dns_name, ": ", ERR_error_string(ERR_get_error(), nullptr));
  }
  return Certificate{Contents(chain_pem.get()), Contents(key_pem.get())};
}

std::optional<TimePoint> ExpiryOf(const Certificate& certificate) {
  const Owned<BIO> chain_pem(BIO_new_mem_buf(certificate.chain_pem.c_str(), -1), BIO_free_all);
  const Owned<BIO> key_pem(BIO_new_mem_buf(certificate.key_pem.c_str(), -1), BIO_free_all);
  const Owned<X509> leaf(PEM_read_bio_X509(chain_pem.get(), nullptr, nullptr, nullptr), X509_free);
  const Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(key_pem.get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  std::tm parts{};
  const bool usable = leaf && key && X509_check_private_key(leaf.get(), key.get()) == 1 &&
                      ASN1_TIME_to_tm(X509_get0_notAfter(leaf.get()), &parts) == 1;
  ERR_clear_error();
  return usable ? std::optional(FromUnixTime(timegm(&parts))) : std::nullopt;
}

}  // namespace proofbox::net
