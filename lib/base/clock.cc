#include "lib/base/clock.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <ctime>
#include <random>

namespace proofbox {
namespace {

constexpr const char* kSecondsFormat = "%Y-%m-%dT%H:%M:%S";

std::string FormatSeconds(TimePoint time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  thread_local std::pair<std::time_t, std::string> last;  // a log asks for the same second many times
  if (seconds == last.first && !last.second.empty()) return last.second;
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  last = {seconds, {text.data(), std::strftime(text.data(), text.size(), kSecondsFormat, &parts)}};
  return last.second;
}

}  // namespace

std::string FormatTime(TimePoint time) { return FormatSeconds(time) + "Z"; }

std::string FormatMicroTime(TimePoint time) {
  const auto micros = std::chrono::duration_cast<std::chrono::microseconds>(time.time_since_epoch() % 1s);
  const std::string padded = std::to_string((1s + micros).count()).substr(1);
  return FormatSeconds(time) + "." + padded + "Z";
}

TimePoint FromUnixTime(std::time_t seconds) {
  constexpr std::time_t kLatest = 7'258'118'400;  // the year 2200: the clock's own range ends in 2262
  return std::chrono::system_clock::from_time_t(std::clamp<std::time_t>(seconds, 0, kLatest));
}

std::optional<TimePoint> ParseTime(const std::string& text) {
  std::tm parts{};
  const char* rest = strptime(text.c_str(), kSecondsFormat, &parts);
  if (rest != nullptr && *rest == '.') rest += 1 + std::strspn(rest + 1, "0123456789");
  if (rest != nullptr) rest = strptime(rest, "%z", &parts);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  const long offset = parts.tm_gmtoff;
  return FromUnixTime(timegm(&parts) - offset);
}

Duration Backoff(int earlier_failures, Duration first, Duration longest) {
  thread_local std::minstd_rand random(std::random_device{}());
  const Duration full = std::min(first * (1 << std::clamp(earlier_failures, 0, 20)), longest);
  return full - Duration(std::uniform_int_distribution<Duration::rep>(0, full.count() / 4)(random));
}

}  // namespace proofbox
