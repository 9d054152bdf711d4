#pragma once

// For this folder's sources, which use OpenSSL directly.

#include <openssl/types.h>

#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "lib/base/clock.h"

namespace proofbox::net {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

struct CertificatePlan {
  const char* common_name;
  EVP_PKEY* key;
  TimePoint expires;
  std::vector<std::string> hosts;  // names or addresses to serve; none for an authority
  X509* issuer = nullptr;          // null to sign it with its own key
  EVP_PKEY* issuer_key = nullptr;
};

// These give null or nothing on failure, and TakeTlsError says why.
Owned<EVP_PKEY> NewKey();
Owned<X509> Issue(const CertificatePlan& plan);
std::string PemOf(X509* certificate);
std::string PemOf(EVP_PKEY* key);
Owned<BIO> ReaderOf(const std::string& pem);

std::string TakeTlsError();

}  // namespace proofbox::net
