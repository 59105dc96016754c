#include "io/quantity.hpp"

#include <cmath>

#include "io/parse_whole.hpp"

namespace kvtool::io {

std::optional<std::uint64_t> parse_quantity(std::string_view text) {
  if (text.starts_with("2^")) {
    const unsigned power = parse_whole<unsigned>(text.substr(2)).value_or(63);
    return power < 63 ? std::optional(std::uint64_t{1} << power) : std::nullopt;
  }
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  const std::string_view unit = text.substr(digits.size());
  int bits = 0;
  if (!unit.empty() && unit != "B") {
    const std::size_t letter = std::string_view("KkMmGgTt").find(unit.front());
    const std::string_view rest = unit.substr(1);
    if (letter >= 8 || !(rest.empty() || rest == "B" || rest == "b" || rest == "iB"))
      return std::nullopt;
    bits = 10 * static_cast<int>(letter / 2 + 1);
  }
  // A long double holds every integer of 63 bits.
  const long double total = std::ldexp(parse_whole<long double>(digits).value_or(NAN), bits);
  const bool is_valid = total < 0x1p63L && !digits.starts_with('.') && !digits.ends_with('.') &&
                        (bits != 0 || total == std::floor(total));
  return is_valid ? std::optional(static_cast<std::uint64_t>(total)) : std::nullopt;
}

}  // namespace kvtool::io
