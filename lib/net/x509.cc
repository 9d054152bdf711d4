#include "lib/net/x509.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "lib/base/ip.h"
#include "lib/base/text.h"

namespace proofbox::net {
namespace {

constexpr long kClockSkewSeconds = 3600;

bool SetRandomSerial(X509* certificate) {
  const Owned<BIGNUM> serial(BN_new(), BN_free);
  return serial && BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
         BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) != nullptr;
}

bool AddExtensions(X509* certificate, X509* issuer, const std::vector<std::string>& hosts) {
  const auto add = [&](int nid, const std::string& value) {
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
    const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, nid, value.c_str()),
                                          X509_EXTENSION_free);
    return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
  };
  if (!add(NID_subject_key_identifier, "hash")) return false;
  if (hosts.empty()) {
    return add(NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
           add(NID_key_usage, "critical,keyCertSign,cRLSign");
  }
  std::vector<std::string> names;
  names.reserve(hosts.size());
  for (const std::string& host : hosts) names.push_back((IpAddress::Parse(host) ? "IP:" : "DNS:") + host);
  return add(NID_basic_constraints, "critical,CA:FALSE") && add(NID_key_usage, "critical,digitalSignature") &&
         add(NID_ext_key_usage, "serverAuth") && add(NID_subject_alt_name, Join(names, ",")) &&
         (issuer == certificate || add(NID_authority_key_identifier, "keyid:always"));
}

std::string Written(const auto& write) {
  const Owned<BIO> memory(BIO_new(BIO_s_mem()), BIO_free_all);
  if (!memory || write(memory.get()) != 1) return "";
  char* data = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

}  // namespace

Owned<EVP_PKEY> NewKey() { return {EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free}; }

Owned<X509> Issue(const CertificatePlan& plan) {
  Owned<X509> made(X509_new(), X509_free);
  X509* certificate = made.get();
  X509* issuer = plan.issuer != nullptr ? plan.issuer : certificate;
  const auto* common_name = reinterpret_cast<const unsigned char*>(plan.common_name);
  const bool filled =
      made && plan.key != nullptr && X509_set_version(certificate, X509_VERSION_3) == 1 &&
      SetRandomSerial(certificate) &&
      X509_gmtime_adj(X509_getm_notBefore(certificate), -kClockSkewSeconds) != nullptr &&
      ASN1_TIME_set(X509_getm_notAfter(certificate), std::chrono::system_clock::to_time_t(plan.expires)) != nullptr &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC, common_name, -1, -1, 0) == 1 &&
      X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
      X509_set_pubkey(certificate, plan.key) == 1 && AddExtensions(certificate, issuer, plan.hosts) &&
      X509_sign(certificate, plan.issuer != nullptr ? plan.issuer_key : plan.key, EVP_sha256()) > 0;
  if (!filled) made.reset();
  return made;
}

std::string PemOf(X509* certificate) {
  return Written([certificate](BIO* out) { return PEM_write_bio_X509(out, certificate); });
}

std::string PemOf(EVP_PKEY* key) {
  return Written([key](BIO* out) { return PEM_write_bio_PrivateKey(out, key, nullptr, nullptr, 0, nullptr, nullptr); });
}

Owned<BIO> ReaderOf(const std::string& pem) { return {BIO_new_mem_buf(pem.c_str(), -1), BIO_free_all}; }

std::string TakeTlsError() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "TLS failed";
}

}  // namespace proofbox::net
