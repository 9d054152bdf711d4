#include "lib/api/sizes.h"

#include <nlohmann/json.hpp>

#include "lib/base/units.h"

namespace proofbox {

std::string QuantityText(const Json& quantity) {
  return quantity.is_string() ? quantity.get<std::string>() : Dump(quantity);
}

std::optional<double> ReadQuantity(const Json& quantity) { return ParseQuantity(QuantityText(quantity)); }

}  // namespace proofbox
