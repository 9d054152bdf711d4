#pragma once

#include "lib/base/json.h"

namespace proofbox::gateway {

// The parameters of a query string, decoded. Of two with one name, the first counts. Throws a Refusal.
StringMap ParseQuery(std::string_view query);

// The value of a parameter of a header such as Content-Type or Content-Disposition, without its quotes.
std::string HeaderParameter(std::string_view header, std::string_view name);

}  // namespace proofbox::gateway
