#include "lib/base/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "lib/base/text.h"

namespace proofbox {
namespace {

struct Unit {
  std::string_view name;
  double size;
};

constexpr auto kTimeUnits = std::to_array<Unit>({{"h", 3600e3}, {"m", 60e3}, {"s", 1e3}, {"ms", 1}});
constexpr auto kByteUnits = std::to_array<Unit>({{"", 1},
                                                 {"k", 1e3},
                                                 {"M", 1e6},
                                                 {"G", 1e9},
                                                 {"T", 1e12},
                                                 {"Ki", 0x1p10},
                                                 {"Mi", 0x1p20},
                                                 {"Gi", 0x1p30},
                                                 {"Ti", 0x1p40}});
constexpr double kLongest = 0x1p42;  // in milliseconds: it can still be added to a time in nanoseconds
constexpr double kLargest = 0x1p53;
constexpr std::string_view kDigits = "0123456789.";

// Takes one number and its unit from the front of `text`.
std::optional<double> TakeAmount(std::string_view& text, std::span<const Unit> units) {
  const std::size_t digits = std::min(text.find_first_not_of(kDigits), text.size());
  const std::size_t end = std::min(text.find_first_of(kDigits, digits), text.size());
  double number = 0;
  const auto [parsed_to, error] = std::from_chars(text.data(), text.data() + digits, number);
  const auto unit = std::ranges::find(units, text.substr(digits, end - digits), &Unit::name);
  if (error != std::errc() || parsed_to != text.data() + digits || unit == units.end()) return std::nullopt;
  text.remove_prefix(end);
  return number * unit->size;
}

}  // namespace

std::optional<Duration> ParseDuration(std::string_view text) {
  double total = 0;
  do {
    const auto amount = TakeAmount(text, kTimeUnits);
    if (!amount) return std::nullopt;
    total += *amount;
  } while (!text.empty());
  if (total > kLongest) return std::nullopt;
  return Duration(std::llround(total));
}

std::string FormatDuration(Duration duration) {
  for (const auto& [name, size] : kTimeUnits) {
    const auto whole = static_cast<Duration::rep>(size);
    if (duration.count() != 0 && duration.count() % whole == 0) return Cat(duration.count() / whole, name);
  }
  return "0s";
}

std::optional<double> ParseQuantity(std::string_view text) {
  constexpr std::array kThousandths = {Unit{"m", 1e-3}};
  const auto amount = text.ends_with('m') ? TakeAmount(text, kThousandths) : TakeAmount(text, kByteUnits);
  return text.empty() && amount <= kLargest ? amount : std::nullopt;
}

std::optional<std::uint64_t> ParseBytes(std::string_view text) {
  const auto amount = TakeAmount(text, kByteUnits);
  if (!amount || !text.empty() || *amount > kLargest) return std::nullopt;
  return static_cast<std::uint64_t>(std::ceil(*amount));
}

}  // namespace proofbox
