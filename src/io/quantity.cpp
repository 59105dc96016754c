#include "io/quantity.hpp"

#include <kvtool/detail/config.hpp>

#include <cctype>
#include <charconv>

namespace kvtool::io {
namespace {

/// Consumes the leading digits of `text`.
std::optional<std::uint64_t> take_digits(std::string_view& text) {
  std::uint64_t value = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return status == std::errc() ? std::optional(value) : std::nullopt;
}

std::optional<int> unit_bits(std::string_view unit) {
  if (unit.empty() || unit == "B") return 0;
  const std::size_t index = std::string_view("KMGT").find(
      static_cast<char>(std::toupper(static_cast<unsigned char>(unit.front()))));
  unit.remove_prefix(1);
  if (index == std::string_view::npos ||
      !(unit.empty() || unit == "B" || unit == "b" || unit == "iB"))
    return std::nullopt;
  return 10 * static_cast<int>(index + 1);
}

}  // namespace

std::optional<std::uint64_t> parse_quantity(std::string_view text) {
  if (text.starts_with("2^")) {
    text.remove_prefix(2);
    const auto power = take_digits(text);
    return power && *power < 63 && text.empty() ? std::optional(std::uint64_t{1} << *power)
                                                : std::nullopt;
  }
  const auto whole = take_digits(text);
  std::optional<std::uint64_t> fraction = 0;
  double divisor = 1;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    const std::size_t before = text.size();
    fraction = take_digits(text);
    for (std::size_t digit = text.size(); digit < before; ++digit) divisor *= 10;
  }
  const auto bits = unit_bits(text);
  if (!whole || !fraction || !bits || (*bits == 0 && *fraction != 0)) return std::nullopt;
  const auto part = static_cast<std::uint64_t>(static_cast<double>(*fraction) / divisor *
                                               static_cast<double>(std::uint64_t{1} << *bits));
  const detail::wide_uint total = (detail::wide_uint{*whole} << *bits) + part;
  return total >> 63 == 0 ? std::optional(static_cast<std::uint64_t>(total)) : std::nullopt;
}

}  // namespace kvtool::io
