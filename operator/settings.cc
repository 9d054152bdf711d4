#include "operator/settings.h"

#include <nlohmann/json.hpp>

#include "lib/base/system.h"
#include "lib/net/tls.h"
#include "lib/wire/proxy_settings.h"

namespace proofbox {

const Json& Settings::Values() const {
  static const Json kNone = Json::object();
  return values ? *values : kNone;
}

Result<std::shared_ptr<const Json>> ReadValues(const std::string& file) {
  const auto values = ReadFile(file).and_then(ParseJson);
  const auto settings = values.and_then(wire::ReadProxySettings);
  if (!settings) return Fail("the chart's values: ", settings.error());
  if (const auto bundle = net::CheckBundle(settings->extra_ca_bundle); !bundle) {
    return Fail("the chart's values: extraCABundle: ", bundle.error());
  }
  return std::make_shared<const Json>(*values);
}

}  // namespace proofbox
