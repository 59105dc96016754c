#include "io/npy/time_text.hpp"

#include <fmt/format.h>
#include <kvtool/detail/fail.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <optional>
#include <span>

#include "columns/missing.hpp"

namespace kvtool::io {
namespace {

using detail::wide_int;

/// From the longest down. Each after "s" is a thousandth of the one before it.
constexpr std::array<std::string_view, 13> time_units{"Y",  "M",  "W",  "D",  "h",  "m", "s",
                                                      "ms", "us", "ns", "ps", "fs", "as"};
constexpr std::size_t hours_unit = 4;
constexpr std::size_t seconds_unit = 6;

struct time_step {
  std::uint32_t multiple = 1;
  std::size_t unit = 0;
};

std::optional<time_step> step_of(std::string_view type) {
  if (!type.substr(1).starts_with("8[") || !type.ends_with(']')) return std::nullopt;
  time_step step;
  const char* end = &type.back();
  const std::string_view unit(std::from_chars(type.data() + 3, end, step.multiple).ptr, end);
  step.unit = std::ranges::find(time_units, unit) - time_units.begin();
  return step.unit < time_units.size() ? std::optional(step) : std::nullopt;
}

/// Divides, rounding down, and returns the remainder.
std::int64_t take_remainder(wide_int& value, std::int64_t divisor) {
  const wide_int remainder = (value % divisor + divisor) % divisor;
  value = (value - remainder) / divisor;
  return static_cast<std::int64_t>(remainder);
}

std::string year_text(wide_int year) {
  return fmt::format(fmt::runtime(year < 0 ? "{}" : "{:0>4}"), detail::describe(year));
}

std::string date_text(wide_int ticks, std::size_t unit) {
  if (time_units.at(unit) == "Y") return year_text(1970 + ticks);
  if (time_units.at(unit) == "M") {
    const std::int64_t month = take_remainder(ticks, 12);
    return fmt::format("{}-{:02}", year_text(1970 + ticks), month + 1);
  }
  if (time_units.at(unit) == "W") ticks *= 7;
  std::string clock;
  for (; unit > seconds_unit; --unit)
    clock.insert(0, fmt::format("{}{:03}", unit == seconds_unit + 1 ? "." : "",
                                take_remainder(ticks, 1000)));
  for (; unit > hours_unit; --unit)
    clock.insert(0, fmt::format(":{:02}", take_remainder(ticks, 60)));
  if (unit == hours_unit) clock.insert(0, fmt::format("T{:02}", take_remainder(ticks, 24)));
  // The calendar repeats every 400 years, and <chrono> reaches only to the year 32,767.
  constexpr std::int64_t days_of_400_years = 146097;
  const std::chrono::year_month_day day(
      std::chrono::sys_days(std::chrono::days(take_remainder(ticks, days_of_400_years))));
  return fmt::format("{}-{:02}-{:02}{}", year_text(400 * ticks + static_cast<int>(day.year())),
                     static_cast<unsigned>(day.month()), static_cast<unsigned>(day.day()), clock);
}

}  // namespace

bool is_time_type(std::string_view type) {
  return (type.starts_with("M8") || type.starts_with("m8")) && (type.size() == 2 || step_of(type));
}

column time_texts(column_view ticks, std::string_view type) {
  const std::optional<time_step> step = step_of(type.substr(0, type.find(' ')));
  // A time of day lies on the first day of 1970, and one with a zone is counted in UTC.
  const std::size_t skipped = type.ends_with(" of day") ? std::size("1970-01-01") : 0;
  const char* zone = skipped == 0 && type.find(' ') != std::string_view::npos ? "Z" : "";
  column texts(dtype::str, 0);
  for (const std::int64_t each : std::span(ticks.as<std::int64_t>(), ticks.size())) {
    const wide_int units = wide_int{each} * (step ? step->multiple : 1);
    texts.push_back(each == not_a_time ? "NaT"
                    : !step            ? detail::describe(units)
                    : type.front() == 'M'
                        ? date_text(units, step->unit).erase(0, skipped) + zone
                        : fmt::format("{} {}", detail::describe(units), time_units.at(step->unit)));
  }
  detail::copy_missing(ticks, texts);
  return texts;
}

}  // namespace kvtool::io
