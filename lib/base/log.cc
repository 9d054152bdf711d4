#include "lib/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <nlohmann/json.hpp>

#include "lib/base/json.h"

namespace proofbox::log {
namespace {

spdlog::logger& Logger() {
  static spdlog::logger logger = [] {
    spdlog::logger made("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})", spdlog::pattern_time_type::utc);
    return made;
  }();
  return logger;
}

void Write(spdlog::level::level_enum level, std::string_view message, Fields fields) {
  std::string line = Cat(R"("message":)", Dump(message));
  for (const auto& [key, value] : fields) line += Cat(",", Dump(key), ":", Dump(value));
  Logger().log(level, spdlog::string_view_t(line));
}

}  // namespace

void Info(std::string_view message, Fields fields) { Write(spdlog::level::info, message, fields); }
void Warning(std::string_view message, Fields fields) { Write(spdlog::level::warn, message, fields); }
void Error(std::string_view message, Fields fields) { Write(spdlog::level::err, message, fields); }

void OnlyErrors() { Logger().set_level(spdlog::level::err); }

int ExitStatus(const Result<>& outcome) {
  if (!outcome) Error("cannot go on", {{"error", outcome.error()}});
  return outcome ? 0 : 1;
}

}  // namespace proofbox::log
