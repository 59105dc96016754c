#include "cpu/codes.hpp"

namespace kvtool::detail::cpu {

std::optional<std::size_t> first_descent(const context& ctx, column_view keys) {
  const auto found = with_codes(keys, [&](auto code_at) {
    return team(ctx, keys.size()).collect(keys.size(), [&](share part) {
      for (std::size_t row = std::max<std::size_t>(part.first, 1); row < part.last; ++row) {
        if (code_at(row) < code_at(row - 1)) return row;
      }
      return keys.size();
    });
  });
  const std::size_t row = std::ranges::min(found);
  return row < keys.size() ? std::optional(row) : std::nullopt;
}

}  // namespace kvtool::detail::cpu
