#include "cpu/codes.hpp"

#include "columns/convert.hpp"

namespace kvtool::detail::cpu {

std::optional<std::size_t> first_descent(const context& ctx, column_view keys) {
  const auto search = [&](auto key_at) {
    return team(ctx, keys.size()).collect(keys.size(), [&](share part) {
      for (std::size_t row = std::max<std::size_t>(part.first, 1); row < part.last; ++row) {
        if (key_at(row) < key_at(row - 1)) return row;
      }
      return keys.size();
    });
  };
  const auto found = is_text(keys.type())
                         ? search([keys](std::size_t row) { return keys.string_at(row); })
                         : with_codes(computable(keys), search);
  const std::size_t row = std::ranges::min(found);
  return row < keys.size() ? std::optional(row) : std::nullopt;
}

}  // namespace kvtool::detail::cpu
