#pragma once

#include <cstdint>

#include "lib/api/enum_names.h"

namespace proofbox::policy {

// How much of a connection the supervisor checks, from the narrowest to the widest: every request, the TLS server
// name, or nothing.
enum class Protocol { kHttp, kTls, kTcp };

// Many sites can share a server on these, so only a check of each request keeps a client to the allowed one.
bool IsWebPort(std::uint16_t port);

// The service that usually has this port, if it is one that does not speak HTTP. Otherwise empty.
std::string_view NonHttpServiceAt(std::uint16_t port);

}  // namespace proofbox::policy

template <>
inline constexpr auto proofbox::kNames<proofbox::policy::Protocol> = std::to_array<std::string_view>({"HTTP", "TLS",
                                                                                                      "TCP"});
