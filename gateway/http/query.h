#pragma once

#include "lib/base/json.h"

namespace proofbox::gateway {

// The parameters of a query string, decoded. Of two with one name, the first counts. Throws a Refusal.
StringMap ParseQuery(std::string_view query);

// Throws a Refusal that names a parameter which is not among these.
void RefuseOtherParameters(const StringMap& query, std::initializer_list<std::string_view> known);

// The value of a parameter of a header such as Content-Type or Content-Disposition, without its quotes.
std::string HeaderParameter(std::string_view header, std::string_view name);

}  // namespace proofbox::gateway
