#include "guard/assignment/environment.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "lib/api/labels.h"
#include "lib/base/system.h"

namespace proofbox::guard {
namespace {

std::string EnvironmentFile() { return Cat(kGuardFolder, "/env.json"); }

}  // namespace

Result<> PublishEnvironment(const StringMap& env) { return ReplaceFile(EnvironmentFile(), Dump({{"env", env}})); }

Result<StringMap> ReadPublishedEnvironment() {
  if (!std::filesystem::exists(EnvironmentFile())) return StringMap();
  return ReadFile(EnvironmentFile()).and_then(ParseJson).map([](const Json& file) { return StringMapAt(file, "env"); });
}

}  // namespace proofbox::guard
