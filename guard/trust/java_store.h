#pragma once

#include <string>
#include <string_view>

namespace proofbox::guard {

// These certificates as a JKS trust store, with Java's usual password, "changeit".
std::string JavaTrustStore(std::string_view pem);

}  // namespace proofbox::guard
